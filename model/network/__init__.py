"""The network in torch, for training and export. Serving never imports it."""
