"""Chat logs, their messages, and the JSON answer with offsets into them."""
