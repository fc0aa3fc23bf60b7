def calls(folder):
    rows = [
        {
            "topic": "pets",
            "label": ["Cats were running.\nDogs slept.", "A dog"],
            "prediction": "dog sleeps\ncat runs",
        },
        {"topic": "news", "label": ["The café opened", "It opened"], "prediction": "A café has opened"},
        {"topic": "news", "label": ["Nothing came"], "prediction": None},
    ]
    yield {"data": rows, "by": "topic", "scoring": {"tokenizer": "ascii"}}
    yield {"data": rows, "scoring": {"stem": True, "lsum": True}}
