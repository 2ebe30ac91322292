"""The web UI of `explorer open`. The server only translates HTTP requests to calls of `Program` and `ModuleView`."""
