"""Coreference metrics, equal to those of the official Universal Anaphora scorer."""
