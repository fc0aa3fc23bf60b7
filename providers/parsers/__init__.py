"""Providers for `parse`. An input is the path of a PDF, and an output is a list of its pages' texts."""
