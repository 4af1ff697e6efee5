"""Layouts that are only written, for other tools to read, and what a conversion drops."""
