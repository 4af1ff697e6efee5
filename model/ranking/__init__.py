"""The neural engine: mention ranking, window by window."""
