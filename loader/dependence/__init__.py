"""The dependence facts of one unit: points-to sets, memory def-use edges and control dependence.

They are computed from the unit's nodes and edges alone, so they hold whatever its callees do. A reader describes its
ops in a `MemoryModel`; nothing here names an op or an IR.
"""
