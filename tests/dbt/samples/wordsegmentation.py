from tests.treebanks import split_and_unsplit


def calls(folder):
    gold, system = split_and_unsplit(folder)
    yield {"data": gold, "predictions": system}
    yield {
        "data": [{"text": "ab cd", "label": ["0:1", "3:3", "4:4"]}],
        "provider": lambda texts: [text.split() for text in texts],
    }
