"""A language model behind an OpenAI-compatible API, as the teacher of a small classifier."""
