"""Rules: queries whose rows are findings."""
