"""A file for each command of `mixtrees`."""
