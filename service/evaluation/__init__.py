"""Compares rewrites with those that a team's own language model made."""
