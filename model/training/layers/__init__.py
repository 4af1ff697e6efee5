"""Trains the heads for the layers beyond identity, on a resolver that stays as it is."""
