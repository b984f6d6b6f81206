"""The default method: the expected squared hinge loss under dropout."""
