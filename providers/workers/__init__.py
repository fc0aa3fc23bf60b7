"""Worker processes, for `--workers`, `--cluster`, the parsers, latency and `--option python=PATH`."""
