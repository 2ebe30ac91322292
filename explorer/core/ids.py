"""The arithmetic that relates program ids, unit ids and node keys. It is part of the stored format."""

UNITS_PER_PROGRAM = 10**9
_NODES_PER_UNIT = 10**9


def get_unit_ids(program_id: int) -> range:
    """Return the range of unit ids that is reserved for `program_id`."""
    return range(program_id * UNITS_PER_PROGRAM, (program_id + 1) * UNITS_PER_PROGRAM)


def get_program_id(unit_id: int) -> int:
    return unit_id // UNITS_PER_PROGRAM


def get_unit_index(unit_id: int) -> int:
    """Return the offset of `unit_id` in its program's range."""
    return unit_id % UNITS_PER_PROGRAM


def pack_node_key(unit_id: int, order: int) -> int:
    """Return one integer that identifies a node within its program."""
    return unit_id % UNITS_PER_PROGRAM * _NODES_PER_UNIT + order


def format_node_key_expression(variable: str) -> str:
    """Return the Cypher expression that computes `pack_node_key` for the node `variable`."""
    return f"({variable}.owner % {UNITS_PER_PROGRAM}) * {_NODES_PER_UNIT} + {variable}.order"


def pack_edge_key(source_order: int, target_order: int) -> int:
    """Return one integer that identifies the edges between two nodes of a function."""
    return source_order * _NODES_PER_UNIT + target_order


def format_edge_key_expression(variable: str) -> str:
    """Return the Cypher expression that computes `pack_edge_key` for the edge `variable`."""
    return f"startNode({variable}).order * {_NODES_PER_UNIT} + endNode({variable}).order"
