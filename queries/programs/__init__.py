"""The metadata of loaded programs and their modules, and the scope of a query."""
