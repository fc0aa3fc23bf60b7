def calls(folder):
    rows = [
        {"text": "Das Boot", "label": ["The boat left at noon.", "A boat went at noon"], "topic": "sea"},
        {"text": "Suppe", "label": ["They drank hot tea today"], "topic": "food"},
    ]
    yield {
        "data": rows,
        "predictions": ["the boat left at noon.", None],
        "scoring": {"chrf": True, "chrfpp": True, "lowercase": True},
        "by": "topic",
    }
    yield {"data": [{"text": "今天天气很好", "label": "今天天气不错"}], "provider": lambda texts: texts}
