"""One reader package for each IR, and the registry that selects among them.

A reader may import `explorer.loader.logs`, but neither another reader nor `explorer.loader.store`.
"""
