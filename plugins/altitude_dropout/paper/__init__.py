"""The method of the paper: the expected logistic loss under dropout."""
