def calls(folder):
    rows = [
        {"label": "Hi there, you.", "prediction": "hi their you", "speaker": "a"},
        {"label": "one two " * 100, "prediction": "one too " * 90, "speaker": "b"},
        {"label": "", "prediction": None, "speaker": "b"},
    ]
    yield {"data": rows, "by": "speaker"}
    yield {"data": rows, "scoring": {"cer": True, "normalize": True, "breakdown": True}}
