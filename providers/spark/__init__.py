"""A fitted Spark pipeline as a provider, with Spark NLP's annotation columns."""
