"""Load compiler IR into Neo4j and query it.

with explorer.connect() as graph:
    program = graph.load("kernel.ttgir")
    print(program.stats())
"""

import lazy_loader

# The names in __init__.pyi are imported on first use, so that `explorer --help` does not import the database driver.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
