"""rouge.py FILE [stem] [lsum]: mean ROUGE of a JSON Lines file, by rouge-score."""

import json
import sys
from collections import Counter

from rouge_score.rouge_scorer import RougeScorer

kinds = ["rouge1", "rouge2", "rougeL"] + ["rougeLsum"] * ("lsum" in sys.argv[2:])
scorer = RougeScorer(kinds, use_stemmer="stem" in sys.argv[2:])
totals, count = Counter(), 0
with open(sys.argv[1], encoding="utf-8") as file:  # noqa: PTH123
    for row in map(json.loads, file):
        score = scorer.score_multi if isinstance(row["label"], list) else scorer.score
        for kind, scores in score(row["label"], row["prediction"]).items():
            totals[f"{kind}_precision"] += scores.precision
            totals[f"{kind}_recall"] += scores.recall
            totals[kind] += scores.fmeasure
        count += 1
print(json.dumps({name: total / count for name, total in totals.items()}))
