"""Adding the `HAZARD` edges to a unit's subgraph."""

from collections.abc import Mapping

from explorer.loader.dependence.free_hazards import FreeHazardFinder, list_releases
from explorer.loader.dependence.hazard_model import HazardModel, SharedAccess
from explorer.loader.dependence.model import MemoryModel
from explorer.loader.dependence.op_graph import OpGraph
from explorer.loader.dependence.shared_memory_hazards import SharedMemoryHazardFinder
from explorer.loader.dependence.unit_index import UnitIndex


def add_hazard_edges(
    index: UnitIndex, model: MemoryModel, hazard_model: HazardModel, shared_accesses: Mapping[int, list[SharedAccess]]
) -> None:
    """Append the edges, once `add_dependence_facts` has solved `model`. `shared_accesses` is keyed by op."""
    releases = list_releases(index, model, hazard_model)
    if not releases and not shared_accesses:
        return
    graph = OpGraph(index, model, hazard_model)
    if releases:
        FreeHazardFinder(index, model, hazard_model, graph).add_edges(releases)
    if shared_accesses:
        SharedMemoryHazardFinder(index, hazard_model, graph, shared_accesses).add_edges()
