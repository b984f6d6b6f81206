"""From a table of rows to a file of any format."""
