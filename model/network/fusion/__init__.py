"""Predicted syntax and semantic roles, fused into the words' vectors before the other heads."""
