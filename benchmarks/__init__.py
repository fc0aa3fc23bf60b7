"""Speed and memory, each beside a peer or a floor in the same run. See docs/speed.md."""
