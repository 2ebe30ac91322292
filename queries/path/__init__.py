"""Reachability from one value to another, with a witness path."""
