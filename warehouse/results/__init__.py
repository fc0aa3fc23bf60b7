"""Published results: the snapshot that holds them, and the page that shows it."""
