"""A rule-based baseline: recency and grammatical role, with no trained weights."""
