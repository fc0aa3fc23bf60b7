"""Chooses what is published, from the lake's runs and what was published before."""
