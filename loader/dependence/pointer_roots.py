"""Must-alias classes of pointers, from the copy constraints of the points-to analysis."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from explorer.loader.dependence.hazard_model import HazardModel
from explorer.loader.dependence.points_to import PointsToSolver

_MAX_ALIASES = 16  # For each root and direction. This keeps the cost linear on a chain of selects.


class PointerRoots:
    """A pointer's root is the value that it is a view or a copy of. A root with several `sources` is a merge.

    Unlike an abstract object, a root refers to one buffer from each of its definitions to the next.
    """

    def __init__(self, points_to: PointsToSolver, hazard_model: HazardModel) -> None:
        copies: defaultdict[int, list[int]] = defaultdict(list)
        opaque = {memory_object.origin for memory_object in points_to.objects}
        for source, target, is_uncertain in points_to.list_copies():
            if points_to.get_targets(source):
                copies[target].append(source)
                if is_uncertain or hazard_model.selects_pointer(target):
                    opaque.add(target)
        self._parents: dict[int, int] = {}
        candidates, previous_count = sorted(copies.keys() - opaque), -1
        while len(self._parents) > previous_count:
            previous_count = len(self._parents)
            for value in candidates:
                if len(roots := {self.find_root(source) for source in copies[value]} - {value}) == 1:
                    self._parents[value] = roots.pop()
            candidates = [value for value in candidates if value not in self._parents]
        self.sources = {
            value: sorted({self.find_root(source) for source in sources} - {value})
            for value, sources in copies.items()
            if value not in self._parents
        }
        self.merges: defaultdict[int, list[int]] = defaultdict(list)
        for merge, sources in self.sources.items():
            for source in sources:
                self.merges[source].append(merge)
        self.address_taken = {
            self.find_root(source)
            for value, sources in copies.items()
            if not hazard_model.is_pointer(value)
            for source in sources
        }

    def find_root(self, value: int) -> int:
        path = []
        while value in self._parents:
            path.append(value)
            value = self._parents[value]
        for member in path:
            self._parents[member] = value
        return value

    def list_sources(self, root: int) -> list[int]:
        """Return the nearest roots that are merged into `root`, directly or not."""
        return list(islice(_traverse_roots(root, self.sources), _MAX_ALIASES))

    def list_merges(self, root: int) -> list[int]:
        """Return the nearest roots into which `root` is merged, directly or not."""
        return list(islice(_traverse_roots(root, self.merges), _MAX_ALIASES))


def _traverse_roots(root: int, neighbors: dict[int, list[int]]) -> Iterator[int]:
    worklist = [root]
    for value in worklist:
        for neighbor in neighbors.get(value, ()):
            if neighbor not in worklist:
                worklist.append(neighbor)
                yield neighbor
