"""How people reach the model. Its commands and routes are public; its Python names are not."""
