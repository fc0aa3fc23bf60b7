def calls(folder):
    yield {"data": ["en", "de", "de"], "predictions": ["EN", "deu", "nl"], "label_map": {"deu": "de"}}
