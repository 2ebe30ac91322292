"""The passes that changed the number of some ops, values or query matches."""
