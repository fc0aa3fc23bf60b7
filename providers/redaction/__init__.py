"""Redaction providers and the financial floor beneath them."""
