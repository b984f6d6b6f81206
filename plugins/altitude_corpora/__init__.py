"""Public corpora, and two that are embedded. docs/data-formats.md credits them."""
