"""Reading files of pictures and texts, and the form in which a model takes them."""
