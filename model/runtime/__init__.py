"""Turning a model folder into ONNX graphs, and running them. Nothing here needs torch."""

import os

# ONNX Runtime reads this when it is imported, and otherwise reports usage over the network.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
