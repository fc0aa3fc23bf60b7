"""How soon and how rightly `evaluate --against` decides: python -m benchmarks.early_stopping [TRIALS]

The two systems err independently, which is the hardest case: real ones share their hard examples.
"""

import sys
from collections import Counter
from dataclasses import dataclass
from random import Random
from statistics import median

import pyarrow as pa

from evallake.warehouse.scoring.project import compiled_project
from evallake.warehouse.stopping.sequential import UNDECIDED, SequentialTest

SIZE = 5000
# The baseline's accuracy, the candidate's, and the tolerance.
CASES = [(0.85, 0.95, 0), (0.7, 0.8, 0), (0.55, 0.45, 0), (0.7, 0.75, 0), (0.7, 0.7, 0), (0.7, 0.7, 0.05)]
_TRIALS_PER_BASELINE = 10


@dataclass(frozen=True)
class Trials:
    verdicts: Counter[str]
    calls: list[int]

    @property
    def median_calls(self) -> float:
        return median(self.calls)

    def share(self, verdict: str) -> float:
        return self.verdicts[verdict] / len(self.calls)


def simulate(
    baseline: float, candidate: float, tolerance: float = 0, *, trials: int, size: int = SIZE
) -> Trials:
    """Each trial ends at its first round that isn't undecided, as a run would."""
    random, ids = Random(f"{baseline} {candidate} {tolerance}"), pa.arange(0, size).cast(pa.string())

    def answers(accuracy: float) -> pa.Table:
        return pa.table(
            {"example_id": ids, "score": [float(random.random() < accuracy) for _ in range(size)]}
        )

    endings = {}
    for first in range(0, trials, _TRIALS_PER_BASELINE):
        outcomes = answers(baseline).append_column("failure", pa.nulls(size, pa.string()))
        candidates = pa.concat_tables(
            answers(candidate).append_column("run_id", pa.repeat(trial, size))
            for trial in range(first, min(trials, first + _TRIALS_PER_BASELINE))
        )
        with SequentialTest(compiled_project(), ids, outcomes, tolerance) as test:
            for row in test.verdicts(candidates).to_pylist():
                if row["verdict"] != UNDECIDED or row["asked"] == size:
                    endings.setdefault(row["run_id"], row)
    return Trials(
        Counter(row["verdict"] for row in endings.values()), [row["asked"] for row in endings.values()]
    )


def main(trials: int = 400) -> int:
    verdicts, is_met = ("better", "worse", "within tolerance", UNDECIDED), True
    print(f"| Baseline | Candidate | Tolerance | Median calls | {' | '.join(verdicts)} |\n{'|--:' * 8}|")
    for baseline, candidate, tolerance in CASES:
        found = simulate(baseline, candidate, tolerance, trials=trials)
        shares = " | ".join(f"{found.share(verdict):.1%}" for verdict in verdicts)
        print(
            f"| {baseline} | {candidate} | {tolerance} | {found.median_calls:,.0f} | {shares} |", flush=True
        )
        if baseline == candidate:
            is_met &= found.share("better") + found.share("worse") <= 0.05
        elif round(abs(candidate - baseline), 2) == 0.1:
            is_met &= found.median_calls <= 500
    return int(not is_met)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
