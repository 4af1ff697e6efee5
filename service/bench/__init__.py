"""Speed and memory, measured end to end."""
