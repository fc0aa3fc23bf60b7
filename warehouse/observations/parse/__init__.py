"""What a page of output shows of each olmOCR-bench test: similarities, positions and equations."""
