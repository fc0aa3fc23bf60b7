"""Tasks and suites, the lake, running the SQL, and publishing."""
