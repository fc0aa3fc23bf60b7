"""Models from the Hugging Face hub or a folder, run with transformers."""
