"""Worker processes, for `--workers`, `--cluster`, the parsers and `--option python=PATH`."""
