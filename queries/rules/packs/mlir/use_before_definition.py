"""The rule mlir/use-before-definition."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from explorer.core.algorithms import DominatorTree
from explorer.queries.cypher.query import load_query
from explorer.queries.programs.scope import Scope
from explorer.queries.rules.rule import RuleRow

# The bodies of other functions may be graph regions.
_FUNCTION_OPS = tuple(f"{dialect}.func" for dialect in ("func", "llvm", "gpu", "tt", "spirv", "emitc", "util", "vm"))
HEADER = f"""\
id: mlir/use-before-definition
title: A value's definition does not dominate one of its uses
severity: error
examines: {", ".join(_FUNCTION_OPS)}
Some path reaches the use without passing the definition, which MLIR's verifier rejects. As there, uses in unreachable
blocks are exempt. So is the order of ops in the only block of an undescribed op's region, which may be a graph region.
"""
CROSS_BLOCK_USES = load_query(__package__, "_cross_block_uses.cypher")


class _Block(NamedTuple):
    """Nodes are identified by their `order`. `outer_block` contains `parent_op`."""

    order: int
    parent_op: int
    outer_block: int | None
    region: int
    number: int
    is_parent_described: bool
    successors: list[int]


class _Use(NamedTuple):
    element_id: str
    user: int
    user_block: int
    definition: int
    definition_block: int
    value_name: str
    definition_line: int | None


def find_violations(scope: Scope, _: Mapping[str, Any]) -> Iterator[RuleRow]:
    for blocks, uses in CROSS_BLOCK_USES.fetch_all(
        scope.database, tuple[list[_Block], list[_Use]], units=scope.unit_ids, functions=_FUNCTION_OPS
    ):
        dominance = _RegionDominance(blocks)
        for use in uses:
            if dominance.is_violation(use):
                message = f"uses {use.value_name}, whose definition on line {use.definition_line} does not dominate it"
                yield RuleRow(use.element_id, message)


class _RegionDominance:
    def __init__(self, blocks: Sequence[_Block]) -> None:
        self._blocks = {block.order: block for block in blocks}
        self._regions: defaultdict[tuple[int, int], list[_Block]] = defaultdict(list)
        for block in sorted(blocks):
            self._regions[block.parent_op, block.region].append(block)
        self._trees = {
            key: DominatorTree(0, [[self._blocks[other].number for other in block.successors] for block in members])
            for key, members in self._regions.items()
        }

    def is_violation(self, use: _Use) -> bool:
        definition_block, block, user = self._blocks[use.definition_block], self._blocks[use.user_block], use.user
        region = definition_block.parent_op, definition_block.region
        # The use counts as one by its ancestor in the definition's region.
        while block.number in self._trees[block.parent_op, block.region]:
            if (block.parent_op, block.region) == region:
                if block is not definition_block:
                    return not self._trees[region].is_dominator(definition_block.number, block.number)
                return use.definition >= user and (block.is_parent_described or len(self._regions[region]) > 1)
            if block.outer_block not in self._blocks:
                break
            user, block = block.parent_op, self._blocks[block.outer_block]
        return False
