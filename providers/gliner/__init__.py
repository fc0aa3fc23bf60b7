"""GLiNER models, which find spans and relations for labels given in plain words."""
