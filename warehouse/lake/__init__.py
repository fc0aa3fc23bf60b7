"""The lake: its files, and its record of runs."""
