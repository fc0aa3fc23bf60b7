"""Providers of entities, relations and clusters of mentions."""
