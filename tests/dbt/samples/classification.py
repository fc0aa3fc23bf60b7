def calls(folder):
    rows = [
        {"text": "good", "label": "Positive", "source": "web"},
        {"text": "bad", "label": "negative", "source": "web"},
        {"text": "awful", "label": "negative", "source": "mail"},
    ]
    yield {"data": rows, "predictions": ["positive ", "neutral", None], "by": "source"}
    yield {"data": rows, "provider": lambda texts: [1] * len(texts), "label_map": {1: "positive"}}
