def calls(folder):
    rows = [
        {"question": "Who?", "context": "The red fox ran.", "label": ["red fox", "fox"], "kind": "who"},
        {"question": "Which?", "context": "Plan A won.", "label": ["A"], "kind": "which"},
        {"question": "When?", "context": "It rained.", "label": [], "kind": "when"},
    ]
    yield {"data": rows, "predictions": ["the red red fox", "A", ""], "by": "kind"}
    yield {
        "data": rows[:2],
        "provider": lambda inputs: [each["context"] for each in inputs],
        "scoring": {"rule": "v1.1"},
    }
