"""Sentences with a value for each token: tags, dependency arcs and word boundaries."""
