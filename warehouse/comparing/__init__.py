"""Compares runs on the same examples: their differences, the examples that changed, and the regression gate."""
