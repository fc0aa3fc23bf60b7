"""What Python sees on behalf of the SQL, which gives the verdicts."""
