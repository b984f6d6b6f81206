"""Working on sixteen classes with one vector instruction."""
