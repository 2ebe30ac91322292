"""Op semantics as data: one TOML file per dialect, and the code that loads it."""
