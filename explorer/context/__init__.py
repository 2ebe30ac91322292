"""The state of a connection and of a loaded program, which the services above this layer receive."""
