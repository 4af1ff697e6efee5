"""Corpus jobs: one dramatiq task for each document, with all state in Redis."""
