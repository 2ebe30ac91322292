"""Control dependence: from post-dominators between blocks, and from the conditions of ops with regions.

A `Decision` node stands for one branch or op. Its conditions control it, and it controls the effects that it guards,
the block arguments whose incoming value it selects, and the decisions nested in it. A loop's exits also control the
uses after the loop of the values defined in it, because they select the iteration that provides those.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from explorer.core.algorithms import (
    compute_dominance_frontiers,
    compute_dominators,
    find_reachable,
    invert_edges,
    sort_reverse_postorder,
)
from explorer.loader.dependence.model import MemoryModel
from explorer.loader.dependence.natural_loops import LoopForest, NaturalLoop
from explorer.loader.dependence.unit_index import MISSING_OPERAND, UnitIndex
from explorer.loader.records import NodeTemplate, Properties

_DECISION = NodeTemplate(("Decision",), {})


class _Decision:
    """It gets a node only if it controls something. Without `op`, it joins the exits of a loop.

    `targets` has pairs of a node and the number of the only operand that is affected, or None.
    """

    def __init__(self, op: int | None, conditions: Sequence[int]) -> None:
        self.op, self.conditions = op, conditions
        self.parents: Sequence[_Decision] = ()
        self.targets: dict[tuple[int, int | None], None] = {}


def add_control_dependence(index: UnitIndex, model: MemoryModel, effect_ops: Collection[int]) -> None:
    """Add the `Decision` nodes and `CONTROLS` edges that guard `effect_ops` and block arguments."""
    builder = _ControlDependenceBuilder(index, model, effect_ops)
    for root in index.roots:
        builder.visit_op(root, ())
    subgraph = index.subgraph
    used = find_reachable((decision for decision in builder.decisions if decision.targets), lambda node: node.parents)
    nodes = {}
    for decision in sorted(used, key=lambda decision: decision.op or 0):
        nodes[decision] = subgraph.add_node(_DECISION, index.roots[-1], _describe_decision(index, decision.op))
    for decision, node in nodes.items():
        is_undescribed = decision.op is not None and not _is_described(index, decision.op)
        properties: Properties = {"possible": True} if is_undescribed else {}
        subgraph.edges += [("CONTROLS", source, node, properties) for source in dict.fromkeys(decision.conditions)]
        parents = dict.fromkeys(nodes[parent] for parent in decision.parents if parent is not decision)
        subgraph.edges += [("CONTROLS", parent, node) for parent in parents]
        for target, operand in decision.targets:
            subgraph.edges.append(("CONTROLS", node, target, {} if operand is None else {"operand": operand}))


def _describe_decision(index: UnitIndex, op: int | None) -> Properties:
    if op is None:
        return {}
    values = {name: index.get_property(op, name) for name in ("name", "line", "loc", "text")}
    return {name: value for name, value in values.items() if value is not None} | {"site": op}


def _is_described(index: UnitIndex, op: int) -> bool:
    return index.get_property(op, "effects") is not None or index.get_property(op, "role") == "loop"


class _ControlDependenceBuilder:
    def __init__(self, index: UnitIndex, model: MemoryModel, effect_ops: Collection[int]) -> None:
        self._index, self._model, self._effect_ops = index, model, effect_ops
        self._has_branches = any(edge[0] == "BRANCHES_TO" for edge in index.subgraph.edges)
        self.decisions: list[_Decision] = []
        self._loop_exits: defaultdict[int, list[_Decision]] = defaultdict(list)  # By op that uses a loop's value.

    def visit_op(self, op: int, controllers: Sequence[_Decision]) -> None:
        index = self._index
        # The conditions of all enclosing ops already flow to a write.
        if op in self._effect_ops and (self._has_branches or op not in index.conditions or index.has_label(op, "Call")):
            self._add_targets(controllers, [op])
        if op not in index.children:
            return
        for expression in index.list_children(op, "Op"):
            self.visit_op(expression, controllers)
        region_model = self._model.regions.get(op)
        if region_model and (decision := self._create_decision(op, region_model.conditions)):
            decision.parents, controllers = [*controllers, *self._loop_exits.get(op, ())], [decision]
        for blocks in index.list_regions(op):
            block_controllers = self._analyze_branches(op, blocks, controllers) if len(blocks) > 1 else [controllers]
            for block, decisions in zip(blocks, block_controllers, strict=True):
                for child in index.list_children(block, "Op"):
                    self.visit_op(child, decisions)

    def _analyze_branches(
        self, op: int, blocks: Sequence[int], outer: Sequence[_Decision]
    ) -> list[Sequence[_Decision]]:
        """Return the decisions that control each block, and connect the block arguments and the results of `op`."""
        index, numbers = self._index, {block: number for number, block in enumerate(blocks)}
        successors = [
            [numbers[other] for other in index.list_targets(block, "BRANCHES_TO") if other in numbers]
            for block in blocks
        ]
        dependences = _compute_control_dependences(successors)
        decisions = {
            number: self._create_branch_decision(block, [blocks[other] for other in successors[number]])
            for number, block in enumerate(blocks)
            if len(successors[number]) > 1
        }
        local = [[decisions[other] for other in dependences[number]] for number in range(len(blocks))]
        controllers: list[Sequence[_Decision]] = [[*decided, *outer] for decided in local]
        all_predecessors = invert_edges(successors)
        forest = LoopForest(successors, all_predecessors)
        if forest.loops_by_header:
            exit_decisions = {
                loop: self._join_decisions(
                    [
                        decisions[n]
                        for n in sorted(loop.blocks)
                        if n in decisions and not loop.blocks.issuperset(successors[n])
                    ]
                )
                for loop in forest.loops_by_header.values()
            }
            self._control_live_outs(op, blocks, forest, exit_decisions)
        for number, decision in decisions.items():
            decision.parents = [*controllers[number], *self._loop_exits.get(decision.op or 0, ())]
        for number, (block, predecessors) in enumerate(zip(blocks, all_predecessors, strict=True)):
            if loop := forest.loops_by_header.get(number):
                # No decision selects between a loop's only entry and its only back edge.
                groups = [[n for n in predecessors if (n in loop.blocks) == is_latch] for is_latch in (False, True)]
                predecessors = [predecessor for group in groups if len(group) > 1 for predecessor in group]
            arguments = index.list_children(block, "Argument")
            merged = [argument for argument in arguments if len(set(index.forwarded.get(argument, ()))) > 1]
            for predecessor in predecessors if merged else ():
                self._add_targets([decisions[predecessor]] if predecessor in decisions else local[predecessor], merged)
        exits = [number for number, targets in enumerate(successors) if not targets]
        for number in exits if len(exits) > 1 else ():
            self._add_targets(local[number], index.list_children(op, "Result"))
        return controllers

    def _control_live_outs(
        self, op: int, blocks: Sequence[int], forest: LoopForest, exit_decisions: Mapping[NaturalLoop, _Decision]
    ) -> None:
        index = self._index
        numbers = {
            node: number
            for number, block in enumerate(blocks)
            for node in find_reachable([block], lambda parent: index.children.get(parent, ()))
        }
        for user in (*numbers, *index.list_children(op, "Result")):
            sources: list[tuple[int | None, int]] = list(enumerate(index.operands.get(user, ())))
            sources += [(None, source) for source in (*index.forwarded.get(user, ()), *index.conditions.get(user, ()))]
            for operand, source in sources:
                for loop in forest.list_exited_loops(numbers.get(source), numbers.get(user)):
                    exit_decisions[loop].targets[user, operand] = None
                    self._loop_exits[user].append(exit_decisions[loop])

    def _join_decisions(self, decisions: Sequence[_Decision]) -> _Decision:
        if len(decisions) == 1:
            return decisions[0]
        self.decisions.append(joined := _Decision(None, ()))
        joined.parents = decisions
        return joined

    def _create_branch_decision(self, block: int, successors: Sequence[int]) -> _Decision:
        index = self._index
        terminator = index.list_children(block, "Op")[-1]
        if index.get_property(terminator, "role") != "branch":
            conditions = [terminator]
        else:
            arguments = [argument for other in successors for argument in index.list_children(other, "Argument")]
            operands = index.operands.get(terminator, [])
            # The first operand is the condition even if it is forwarded too.
            conditions = operands[:1] + [
                value for value in operands[1:] if not any(value in index.forwarded[argument] for argument in arguments)
            ]
        decision = _Decision(terminator, [value for value in conditions if value != MISSING_OPERAND])
        self.decisions.append(decision)
        return decision

    def _create_decision(self, op: int, conditions: Sequence[int]) -> _Decision | None:
        variables = [value for value in conditions if value != MISSING_OPERAND and not self._index.is_constant(value)]
        if not variables:
            return None
        self.decisions.append(_Decision(op, variables))
        return self.decisions[-1]

    @staticmethod
    def _add_targets(decisions: Sequence[_Decision], targets: Sequence[int]) -> None:
        for decision in decisions:
            decision.targets.update(dict.fromkeys((target, None) for target in targets))


def _compute_control_dependences(successors: Sequence[Sequence[int]]) -> dict[int, list[int]]:
    """Return, for each block, the blocks whose branch it is control dependent on: its post-dominance frontier."""
    exit_node = len(successors)
    extended = [list(targets) or [exit_node] for targets in successors] + [[]]
    predecessors = invert_edges(extended)
    # An infinite loop gets an exit at each back edge, so that all blocks have post-dominators.
    terminating = set(find_reachable([exit_node], predecessors.__getitem__))
    for block in range(exit_node):
        if block not in terminating and min(successors[block]) <= block:
            extended[block].append(exit_node)
            predecessors[exit_node].append(block)
    post_dominators = compute_dominators(sort_reverse_postorder(exit_node, predecessors), extended)
    frontiers = compute_dominance_frontiers(post_dominators, extended)
    return {block: [other for other in others if len(successors[other]) > 1] for block, others in frontiers.items()}
