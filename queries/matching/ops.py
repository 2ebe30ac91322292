"""Matching the ops of two versions of a unit, so that an edit leaves the ops that follow it matched."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from operator import attrgetter

from explorer.queries.ir.op_tree_node import OpTreeNode
from explorer.queries.matching.alignment import align_sequences

_KeyFunction = Callable[[OpTreeNode], Hashable]
_get_signature: _KeyFunction = attrgetter("signature")


@dataclass(frozen=True)
class OpMatching:
    """The matched ops, blocks and values of two versions. A node without an entry was added or removed.

    `moved_ops` are the new ops, constants excepted, that were matched out of order or across blocks.
    """

    old_by_new: dict[OpTreeNode, OpTreeNode] = field(default_factory=dict)
    new_by_old: dict[OpTreeNode, OpTreeNode] = field(default_factory=dict)
    moved_ops: set[OpTreeNode] = field(default_factory=set)

    @property
    def op_pairs(self) -> list[tuple[OpTreeNode, OpTreeNode]]:
        """The (old, new) pairs of ops, in the order of the new version."""
        pairs = [(old, new) for new, old in self.old_by_new.items() if new.is_op]
        return sorted(pairs, key=lambda pair: pair[1].properties["order"])

    def add_pair(self, old: OpTreeNode, new: OpTreeNode) -> None:
        self.old_by_new[new], self.new_by_old[old] = old, new


def match_ops(
    old_tree: Sequence[OpTreeNode], new_tree: Sequence[OpTreeNode], *, use_op_ids: bool = False
) -> OpMatching:
    """Match two results of `fetch_op_trees`. Matched ops may differ in their types, attributes and operands.

    `use_op_ids` matches equal magics first. It is for two modules of one program whose IR `has_stable_op_ids`.
    """
    matcher = _OpMatcher(old_tree, new_tree, use_op_ids)
    old_roots, new_roots = ([node for node in tree if not node.parent] for tree in (old_tree, new_tree))
    matcher.match_ordered_ops(old_roots, new_roots)
    matcher.match_unordered_ops(old_tree, new_tree)
    matcher.match_remaining_inputs()
    return matcher.matching


class _OpMatcher:
    def __init__(self, old_tree: Sequence[OpTreeNode], new_tree: Sequence[OpTreeNode], use_op_ids: bool) -> None:
        self.matching = OpMatching()
        old_ops, new_ops = (
            {_get_op_id(node): node for node in tree if use_op_ids and node.is_op} for tree in (old_tree, new_tree)
        )
        self._common_ids = {
            ops[op_id]: op_id for op_id in old_ops.keys() & new_ops.keys() for ops in (old_ops, new_ops)
        }
        self._subtree_hashes: dict[OpTreeNode, int] = {}
        # A hash of everything that a value is computed from, which distinguishes ops with equal signatures.
        self._dataflow_hashes: dict[OpTreeNode, int] = {}
        for node in (*old_tree, *new_tree):
            input_hashes = (self._dataflow_hashes.get(source) or source.signature for source in node.inputs)
            parent_hash = self._dataflow_hashes.get(node.parent) if node.parent and not node.is_op else None
            is_container = "Block" in node.labels or not node.parent
            subtree_hash = None if is_container else self._hash_subtree(node)
            # Only its name distinguishes a TIR allocation from another of the same type.
            names = [child.properties["name"] for child in node.children if _is_declared_buffer(child) and node.is_op]
            self._dataflow_hashes[node] = hash((subtree_hash, parent_hash, *names, *input_hashes))

    def match_ordered_ops(self, old_nodes: Sequence[OpTreeNode], new_nodes: Sequence[OpTreeNode]) -> None:
        """Align the ops of two blocks, constants excepted, and then the contents of each pair."""
        key_functions: list[_KeyFunction] = [
            self._dataflow_hashes.get,
            self._hash_subtree,
            _get_signature_with_inputs,
            _get_signature,
            _get_op_name,
        ]
        if self._common_ids:
            key_functions = [partial(self._get_id_or_key, get_key) for get_key in key_functions]
        worklist = [(old_nodes, new_nodes)]
        while worklist:
            old_ops, new_ops = ([op for op in nodes if op.is_op and not op.is_constant] for nodes in worklist.pop())
            for old_op, new_op in align_sequences(old_ops, new_ops, key_functions):
                worklist += self._pair_ops(old_op, new_op)

    def match_unordered_ops(self, old_tree: Sequence[OpTreeNode], new_tree: Sequence[OpTreeNode]) -> None:
        """Match the remaining ops that differ only in position: constants, and ops that moved."""
        old_by_new, new_by_old = self.matching.old_by_new, self.matching.new_by_old
        unmatched: defaultdict[Hashable, deque[OpTreeNode]] = defaultdict(deque)
        for old_op in old_tree:
            if old_op.is_op and old_op not in new_by_old:
                input_keys = tuple(map(_get_input_key, old_op.inputs))
                unmatched[self._common_ids.get(old_op) or (self._hash_subtree(old_op), input_keys)].append(old_op)
        for new_op in new_tree:
            if new_op.is_op and new_op not in old_by_new:
                input_keys = tuple(_get_input_key(old_by_new.get(source, source)) for source in new_op.inputs)
                candidates = unmatched.get(self._common_ids.get(new_op) or (self._hash_subtree(new_op), input_keys))
                if candidates and (old_op := candidates.popleft()) not in new_by_old:
                    if not new_op.is_constant:
                        self.matching.moved_ops.add(new_op)
                    for old_children, new_children in self._pair_ops(old_op, new_op):
                        self.match_ordered_ops(old_children, new_children)

    def match_remaining_inputs(self) -> None:
        """Match the edited constants, the buffers and the tensors that matched ops use at the same position."""
        old_by_new, new_by_old = self.matching.old_by_new, self.matching.new_by_old
        for new_user, old_user in list(old_by_new.items()):
            for old, new in zip(old_user.inputs, new_user.inputs, strict=False):
                is_unmatched = old not in new_by_old and new not in old_by_new
                if is_unmatched and ((old.is_constant and new.is_constant) or (_is_storage(old) and _is_storage(new))):
                    self.matching.add_pair(old, new)

    def _get_id_or_key(self, get_key: _KeyFunction, op: OpTreeNode) -> Hashable:
        return self._common_ids.get(op) or get_key(op)

    def _pair_ops(self, old_op: OpTreeNode, new_op: OpTreeNode) -> Iterator[tuple[list[OpTreeNode], list[OpTreeNode]]]:
        """Pair two ops, their blocks and their values. Yield the lists of children whose ops remain to be matched."""
        old_blocks, new_blocks = (
            [child for child in op.children if "Block" in child.labels] for op in (old_op, new_op)
        )
        block_pairs = align_sequences(old_blocks, new_blocks, [self._hash_subtree, _get_block_outline, _get_signature])
        for parents in [(old_op, new_op), *block_pairs]:
            self.matching.add_pair(*parents)
            old_values, new_values = (list(filter(_is_positional_value, parent.children)) for parent in parents)
            key_functions: list[_KeyFunction] = [_get_signature, _get_buffer_key, lambda value: None]
            for old_value, new_value in align_sequences(old_values, new_values, key_functions):
                self.matching.add_pair(old_value, new_value)
            yield parents[0].children, parents[1].children

    def _hash_subtree(self, root: OpTreeNode) -> int:
        """Hash the signatures of `root` and its descendants, without constants, sizes, storage and inputs."""
        hashes, stack = self._subtree_hashes, [root]
        while root not in hashes:
            children = [
                child for child in stack[-1].children if not (child.is_constant or child.is_size or _is_storage(child))
            ]
            if unhashed := [child for child in children if child not in hashes]:
                stack += unhashed
            else:
                node = stack.pop()
                hashes[node] = hash((node.signature, *(hashes[child] for child in children)))
        return hashes[root]


def _get_signature_with_inputs(op: OpTreeNode) -> Hashable:
    return op.signature, *(source.signature for source in op.inputs)


def _get_op_id(op: OpTreeNode) -> Hashable:
    return op.properties.get("magic"), op.properties["name"]


def _get_op_name(op: OpTreeNode) -> Hashable:
    return str(op.properties["name"])


def _get_block_outline(block: OpTreeNode) -> Hashable:
    return block.signature, *(child.properties.get("name") for child in block.children if child.is_op)


def _get_input_key(source: OpTreeNode) -> Hashable:
    return source.signature if source.is_constant or source.is_size or _is_storage(source) else source


def _get_buffer_key(value: OpTreeNode) -> Hashable:
    """Return the name of a buffer. Any other value is its own key, and so matches nothing."""
    return value.properties["name"] if "Buffer" in value.labels else value


def _is_positional_value(node: OpTreeNode) -> bool:
    """Return whether `node` is a value that its index in a block or an op identifies."""
    return "Argument" in node.labels or "Result" in node.labels


def _is_declared_buffer(node: OpTreeNode) -> bool:
    return "Buffer" in node.labels and _is_positional_value(node)


def _is_storage(node: OpTreeNode) -> bool:
    return "Buffer" in node.labels or "Tensor" in node.labels
