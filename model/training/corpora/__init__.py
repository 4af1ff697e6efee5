"""The annotated and the raw documents that the resolver and the layers learn from."""
