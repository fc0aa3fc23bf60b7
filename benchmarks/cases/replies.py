"""The tasks that read a language model's saved replies, on generated ones. No peer scores such files alone."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.cases.labels import write_queries
from benchmarks.harness import START_UP_FLOOR, Case, evallake

_ROWS = 100_000
_REASONING = "repeat('Step ' || i % 7 || ': the stall sold ' || i % 90 || ' eggs at $2.50 each. ', 8)"
# Each task's columns, and its scoring options. People have labelled one in fifty of the judged examples.
_TABLES = {
    "multiplechoice": (
        """'Question ' || i as question, ['ice', 'water vapour', 'oak', 'wool'] as choices, i % 4 as label,
        [-(hash(i * 4 + choice) / 2 ** 60) for choice in range(4)] as prediction""",
        (),
    ),
    "generation": (
        f"""'Problem ' || i as text, (i % 1000)::varchar as label,
        {_REASONING} || 'The answer is ' || (i + (hash(i) % 3 = 0)::int) % 1000 || '.' as prediction""",
        (),
    ),
    "rating": (
        f"""if(i % 50 = 0, 1 + (hash(i) % 10 + hash(-i) % 2) % 10, null) as label,
        {_REASONING} || 'Rating: [[' || 1 + hash(i) % 10 || ']]' as prediction""",
        ("--scoring", "lowest=1", "--scoring", "highest=10"),
    ),
    "preference": (
        f"""if(i % 50 = 0, if(hash(i) % 5 < 2, 'A', 'B'), null) as label,
        {_REASONING} || if(hash(i) % 5 < 3, '[[A]]', '[[B]]') as prediction""",
        (),
    ),
}


def cases(folder: Path) -> Iterator[Case]:
    for task, (columns, flags) in _TABLES.items():
        file = f"{task}.jsonl"
        query = f"select i as id, {columns} from range({_ROWS}) as rows (i)"
        yield Case(
            f"{task}, {_ROWS:,} replies",
            evallake("evaluate", task, "--gold", file, *flags, "--json"),
            START_UP_FLOOR,
            "start-up floor",
            prepare=partial(write_queries, folder, {file: query}),
        )
