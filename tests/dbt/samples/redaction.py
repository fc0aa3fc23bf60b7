def calls(folder):
    def span(start, end, kind):
        return {"start": start, "end": end, "type": kind}

    rows = [
        {"text": "Ada, 078-05-1120", "language": "en", "label": [span(0, 3, "name"), span(5, 16, "ssn")]},
        {"text": "Nichts hier", "language": "de", "label": []},
    ]
    yield {
        "data": rows,
        "predictions": [{"prediction": [span(0, 16, "x")]}, {"prediction": [span(0, 6, "name")]}],
    }
    yield {
        "data": rows,
        "provider": lambda texts: [[span(0, 3, "PER")] for _ in texts],
        "label_map": {"PER": "name"},
    }
