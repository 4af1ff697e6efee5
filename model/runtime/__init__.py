"""Turning a model folder into ONNX graphs, and running them. Nothing here needs torch."""
