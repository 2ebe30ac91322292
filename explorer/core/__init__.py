"""Infrastructure that every layer shares. It imports nothing else from explorer."""
