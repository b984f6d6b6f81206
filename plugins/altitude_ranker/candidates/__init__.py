"""The spellings that a token might stand for, and the searches that find them."""
