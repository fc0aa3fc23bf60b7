"""How fast a provider gets through data: timed passes, what came out of them, and the report."""
