"""A model on disk: its settings, its tensors and the pretrained encoder that they change."""
