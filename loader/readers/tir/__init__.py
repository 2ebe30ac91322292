"""The reader for TVM TIR and Relax.

TVMScript and JSON are both parsed into the tree of `ir_nodes`, which `graph_builder` converts to records.
"""
