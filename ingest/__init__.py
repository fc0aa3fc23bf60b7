"""Pins, the licence gate, acquisition, and readers that turn files into Arrow tables."""
