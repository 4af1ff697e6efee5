"""Layouts that are only read, and which layout a file is in. Each importer gives turns."""
