"""The three suites on RED^FM's test split, in all seven of its languages."""

from evallake.ingest.known_datasets import REDFM
from evallake.warehouse.suites.base import Suite

_FUSED = ("fused_entity_relation.gliner2", "fused_entity_relation.gliner25")

SUITES = (
    Suite(
        name="entity_extraction",
        task="entity_extraction",
        dataset=REDFM,
        provider="entity.gazetteer",
        other_providers=("entity.gliner", *_FUSED),
        description=(
            "Wikipedia text in seven languages. Its mentions are not exhaustive and its types are noisy, so a "
            "right span can count as a false positive. By construction the default, entity.gazetteer, finds only "
            "capitalised Latin words and numbers: no name in Arabic or Chinese script, and no type but NUMBER."
        ),
    ),
    Suite(
        name="relation_extraction",
        task="relation_extraction",
        dataset=REDFM,
        provider="relation.pattern",
        other_providers=("relation.llm", *_FUSED),
        description=(
            "Providers are given the gold's mentions with their types. By construction the default, "
            "relation.pattern, knows 5 of the 32 predicates, reads no words, and misses any relation whose head "
            "comes after its tail. Its rules were taken from the train split."
        ),
    ),
    Suite(
        name="disambiguation",
        task="disambiguation",
        dataset=REDFM,
        provider="disambiguation.cascade",
        other_providers=("disambiguation.embedding", "disambiguation.glinker"),
        description=(
            "Providers cluster all the gold's mentions of one language, and are judged by Wikidata identity. By "
            "construction disambiguation.exact_surface and the default, disambiguation.cascade, see no context: "
            "they can't part two things with one name, nor join names that share no words or initials."
        ),
    ),
)
