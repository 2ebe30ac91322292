"""The command line: each command takes options, calls the API and prints."""
