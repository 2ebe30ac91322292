"""Reports two writes to overlapping regions of one tensor."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from explorer.queries.cypher.query import load_query
from explorer.queries.programs.scope import Scope
from explorer.queries.rules.rule import RuleRow

HEADER = """\
id: tile/overlapping-assemble
title: Two assembles write the same part of a tensor
severity: error
at: all
examines: ASSEMBLE, CONTRACT, COPY_OUT
Which write wins depends on the schedule. PyPTO logs this before SplitReshape, and continues. Atomic adds are exempt,
and so is a write whose offset or valid shape is known only at run time. A tensor is reported in the first dump that
shows the overlap.
"""
WRITTEN_REGIONS = load_query(__package__, "_written_regions.cypher")


class _WrittenRegion(NamedTuple):
    offset: list[Any]  # Both lists may come from an `op_attr` entry, whose elements need not be integers.
    shape: list[Any]
    writer: str

    def intersect_region(self, other: "_WrittenRegion") -> list[range]:
        """Return the common indices along each axis. The regions overlap if no range is empty."""
        axes = zip(self.offset, self.shape, other.offset, other.shape, strict=False)
        return [
            range(max(start, other_start), min(start + size, other_start + other_size))
            for start, size, other_start, other_size in axes
        ]


def find_violations(scope: Scope, _: Mapping[str, Any]) -> Iterator[RuleRow]:
    tensors = WRITTEN_REGIONS.fetch_value(
        scope.database, list[tuple[str, int, list[_WrittenRegion]]], units=scope.unit_ids
    )
    for element_id, magic, regions in tensors:
        if overlap := _find_overlap([region for region in regions if region.offset]):
            first, second = overlap
            slices = ", ".join(f"{indices.start}:{indices.stop}" for indices in first.intersect_region(second))
            yield RuleRow(element_id, f"{first.writer} and {second.writer} both write [{slices}] of tensor {magic}")


def _find_overlap(regions: list[_WrittenRegion]) -> tuple[_WrittenRegion, _WrittenRegion] | None:
    """Return the first overlapping pair that a sweep finds.

    The sweep is along the axis with the most distinct offsets, which keeps the list of active regions short.
    """
    rank = min((len(region.offset) for region in regions), default=0)
    axis = max(range(rank), key=lambda axis: len({region.offset[axis] for region in regions}), default=0)
    active: list[_WrittenRegion] = []
    for region in sorted(regions, key=lambda region: (region.offset[axis], region.writer)):
        active = [other for other in active if other.offset[axis] + other.shape[axis] > region.offset[axis]]
        if overlapping := next((other for other in active if all(other.intersect_region(region))), None):
            return overlapping, region
        active.append(region)
    return None
