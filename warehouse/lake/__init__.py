"""The lake: its files, its record of runs, and the relations that SQL sees."""
