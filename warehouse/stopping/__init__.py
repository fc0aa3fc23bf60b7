"""`evaluate --against`: asking only until the comparison with a baseline run is decided."""
