"""Each module defines `cases(folder)`, which yields the Cases of one feature."""
