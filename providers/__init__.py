"""Providers, and the harness that calls and times them. Nothing here sees gold or computes a metric."""
