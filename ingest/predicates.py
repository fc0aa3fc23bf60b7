"""RED^FM's 32 predicates: Wikidata's id and English name of each, in the order of the hub's loader."""

PREDICATES = {
    "P17": "country",
    "P19": "place of birth",
    "P26": "spouse",
    "P27": "country of citizenship",
    "P31": "instance of",
    "P36": "capital",
    "P40": "child",
    "P47": "shares border with",
    "P50": "author",
    "P57": "director",
    "P106": "occupation",
    "P112": "founded by",
    "P118": "league",
    "P127": "owned by",
    "P136": "genre",
    "P138": "named after",
    "P155": "follows",
    "P159": "headquarters location",
    "P161": "cast member",
    "P176": "manufacturer",
    "P206": "located in or next to body of water",
    "P276": "location",
    "P361": "part of",
    "P403": "mouth of the watercourse",
    "P463": "member of",
    "P641": "sport",
    "P674": "characters",
    "P710": "participant",
    "P800": "notable work",
    "P1365": "replaces",
    "P3373": "sibling",
    "P571": "inception",
}
# Each spelling that stands for an id, in lower case.
_IDS = {
    spelling: id for id, name in PREDICATES.items() for spelling in (id.lower(), name, name.replace(" ", "_"))
}


def predicate_id(predicate: str) -> str:
    """The id of one of the 32. Any other predicate is its own id."""
    return _IDS.get(predicate.strip().lower(), predicate.strip())
