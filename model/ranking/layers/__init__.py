"""What is found beyond identity: heads and types, bridging, and discourse deixis."""
