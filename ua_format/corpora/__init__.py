"""One module for each file format. Each offers what `base.Format` describes."""
