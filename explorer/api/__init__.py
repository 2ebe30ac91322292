"""The public API, which scripts, the CLI and the web UI call."""
