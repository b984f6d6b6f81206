"""A language model behind an HTTP API, as a teacher."""
