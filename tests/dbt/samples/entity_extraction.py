from tests.redfm import DOCUMENTS


def calls(folder):
    yield {"data": DOCUMENTS, "provider": "entity.gazetteer"}
