"""Rules for tile graphs: the checks that PyPTO runs around its passes, and additional ones."""
