from tests.redfm import DOCUMENTS


def calls(folder):
    yield {"data": DOCUMENTS, "provider": "relation.pattern"}
