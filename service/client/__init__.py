"""Calls a dialcoref server from Python."""
