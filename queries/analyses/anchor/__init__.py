"""TVM's FindAnchorBlock and GetEnclosingLoop."""
