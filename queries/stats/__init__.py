"""Op counts by name."""
