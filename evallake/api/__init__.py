"""The functions behind the public Python names, which the commands call too."""
