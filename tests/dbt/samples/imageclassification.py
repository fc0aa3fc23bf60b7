def calls(folder):
    yield {"data": ["cat", "dog", "owl"], "predictions": [["cat", "dog"], ["owl", "dog"], None], "top_k": 2}
    yield {"data": [0, 1], "predictions": [[0.4, 0.4, 0.2], [0.1, 0.7, 0.2]], "top_k": 1}
