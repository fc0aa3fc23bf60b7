"""What the models are asked for, in plain words, and the type or predicate that each answer is given."""

from collections.abc import Sequence

from evallake.ingest.errors import InputError
from evallake.ingest.predicates import PREDICATES

# RED^FM's thirteenth type, UNK, says that the type is not known. There is no asking for that.
ENTITIES = (
    *("person=PER", "organization=ORG", "location=LOC", "date=DATE", "time=TIME", "number=NUMBER"),
    *("event=EVE", "creative work=MEDIA", "celestial body=CEL", "disease=DIS", "product=MISC"),
    "concept=Concept",
)
PII = (
    *("person=person_name", "address=postal_address", "date of birth=date_of_birth", "email=email"),
    *("phone number=phone", "ip address=ip", "credit card number=credit_card", "iban=iban"),
    *("social security number=ssn", "national id number=national_id", "api key=api_key"),
    *("aws access key=aws_key", "json web token=jwt", "password=secret"),
)
RELATIONS = tuple(f"{name}={id}" for id, name in PREDICATES.items())


def read_labels(items: Sequence[str], option: str) -> dict[str, str]:
    """Read an option's entries: `WORDS=TYPE`, or `WORDS` alone where they are the type too."""
    labels: dict[str, str] = {}
    for item in filter(None, items):
        words, equals, kind = map(str.strip, item.partition("="))
        kind = kind if equals else words
        if not (words and kind):
            raise InputError(f'The option "{option}" takes WORDS or WORDS=TYPE, not "{item}".')
        if labels.setdefault(words, kind) != kind:
            raise InputError(f'The option "{option}" gives "{words}" two different types.')
    if not labels:
        raise InputError(f'The option "{option}" is empty. Leave it out, or give WORDS=TYPE,WORDS=TYPE.')
    return labels
