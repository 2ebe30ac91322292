"""The analyses of `explorer analyze`. Each module here that is named after one defines its `SPEC`."""
