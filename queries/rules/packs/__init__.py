"""The built-in rules, in one directory per pack. A file whose name begins with `_` is a helper, not a rule."""
