"""A head and a relation for each word."""

from dataclasses import dataclass, field

from evallake.ingest.readers.tokens.arcs import ArcReader
from evallake.warehouse.tasks.base import Layout, Task


@dataclass(frozen=True)
class ArcScoring:
    # Whether `nmod:poss` differs from `nmod`.
    subtypes: bool = False
    label_map: dict[str, str] = field(default_factory=dict)


TASK = Task(
    name="dependencyparsing",
    summary="A head and relation per word, by attachment scores (UAS, LAS, CLAS)",
    reader=ArcReader,
    scorer="dependencyparsing",
    headline="las",
    options=ArcScoring,
    layout=Layout(
        columns={"UAS": "uas", "LAS": "las", "CLAS": "clas"},
        explanation="UAS needs the right head, and LAS the relation too. CLAS is LAS over content words.",
    ),
)
