def calls(folder):
    yield {"data": ["The cat", "a lot", "their"], "predictions": ["the cat", "a lot", "there"]}
