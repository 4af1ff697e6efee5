"""Training the rewriter, and measuring it."""
