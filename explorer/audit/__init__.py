"""Running rules as a gate, with baselines and budgets. This package returns data and formats no reports."""
