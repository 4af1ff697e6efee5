"""From a recipe and corpora to a model folder."""
