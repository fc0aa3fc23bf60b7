"""Files and in-memory data as tables, whatever the task."""
