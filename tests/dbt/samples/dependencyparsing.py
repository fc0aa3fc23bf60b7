from tests.treebanks import split_and_unsplit


def calls(folder):
    gold, system = split_and_unsplit(folder)
    yield {"data": gold, "predictions": system}
    yield {
        "data": gold,
        "provider": lambda sentences: [["3:case:x", "3:det", "0:root"] for _ in sentences],
        "scoring": {"subtypes": True},
    }
