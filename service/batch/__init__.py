"""Annotating many files, here or on a server."""
