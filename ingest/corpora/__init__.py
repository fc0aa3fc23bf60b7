"""Corpora that ship with evallake, and their generators."""

# The digest of pii.jsonl. The generator never writes it, so that new bytes need a deliberate new pin.
PIN = "sha256:75c0e7d2bec31545f253b33e97fbbd0eb510e4bf81193db28b3e1abedf01d2e4"
