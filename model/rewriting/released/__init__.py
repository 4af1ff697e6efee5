"""What `salience` and older model folders rewrite with: the rules, and the editor."""
