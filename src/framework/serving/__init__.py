"""A model over HTTP, its page, and the guards that every local server shares."""
