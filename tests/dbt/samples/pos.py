from tests.treebanks import split_and_unsplit


def calls(folder):
    gold, system = split_and_unsplit(folder)
    yield {"data": gold, "predictions": system}
    yield {
        "data": gold,
        "provider": lambda sentences: [["N"] * len(words) for words in sentences],
        "label_map": {"N": "NOUN"},
    }
