"""A program's source text, read from the database. The input file need not exist any more."""
