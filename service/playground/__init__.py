"""The page that shows a dialogue's entities, and why the model chose them."""
