"""One reader per shape of example: which columns and native formats hold it."""
