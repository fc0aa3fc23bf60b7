"""olmOCR-bench's files: unit tests on PDFs, and the outputs of parsers."""
