"""Trains and measures the generating rewriter."""
