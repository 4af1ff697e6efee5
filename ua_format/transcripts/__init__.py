"""Layouts that are only read. Each yields turns, which go on as a dialogue of JSON Lines."""
