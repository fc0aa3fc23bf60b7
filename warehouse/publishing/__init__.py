"""The results page and its sidecar: which numbers are published, and how they read."""
