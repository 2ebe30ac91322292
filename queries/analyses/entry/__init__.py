"""TVM's FindEntryFunc."""
