"""Making runs: examples joined with answers that were saved, stored or asked for now, and their one writer."""
