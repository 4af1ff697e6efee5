"""Trains and measures the network that finds mentions and links them."""
