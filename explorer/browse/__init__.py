"""Interactive views of one module, for the web UI."""
