def calls(folder):
    rows = [
        {"tokens": ["Ada", "King", "in", "Rome"], "genre": "a", "label": ["B-PER", "I-PER", "O", "B-LOC"]},
        {"tokens": ["Rome"], "genre": "b", "label": ["B-LOC"]},
    ]
    found = [["I-PER", "I-PER", "O", "B-GPE"], None]
    for mode in ("default", "strict", "seqeval"):
        yield {"data": rows, "predictions": found, "scoring": {"mode": mode}, "by": "genre"}
    yield {
        "data": rows,
        "provider": lambda sentences: [["U-GPE"] * len(tokens) for tokens in sentences],
        "label_map": {"GPE": "LOC"},
    }
