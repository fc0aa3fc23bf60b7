"""The commands that look after the lake: `tag`, `drop`, `erase` and `verify`."""

from typing import Any

import evallake
from evallake.cli import flags
from evallake.cli.declaring import Once, argument, as_dict, command, flag, switch
from evallake.ingest.errors import EvallakeError
from evallake.ingest.progress import agrees


@command(
    flags.RUN,
    argument(
        "tags",
        "KEY=VALUE",
        "a tag to set; KEY= removes one",
        nargs="+",
        convert=lambda given: as_dict(given, "tag"),
    ),
)
def tag(**given: Any) -> None:
    """Set a saved run's tags, and print all that it has."""
    for key, value in evallake.tag(**given).items():
        print(f"{key}={value}")


@command(flags.RUN.but(dest="runs", nargs="+"))
def drop(runs: list[str], **given: Any) -> None:
    """Remove runs from the lake, with their answers."""
    print(evallake.drop(*runs, **given))


@command(
    flag(
        "--where",
        "CONDITION",
        "picks the examples, as a SQL condition over the relation `outcomes`",
        required=True,
        action=Once,
    ),
    switch("--yes", "erases without asking first"),
)
def erase(yes: bool = False, **given: Any) -> None:
    """Remove examples from every file of the lake, and score their runs on what remains."""

    def confirm(removal: object) -> bool:
        print(removal, flush=True)
        return yes or agrees("This can't be undone. Go on?")

    removal = evallake.erase(yes=confirm, **given)
    if removal and not removal.is_done:
        raise EvallakeError("Nothing was erased. To erase these, add --yes.")
    print("Erased." if removal else removal)


@command(switch("--clear", "also deletes the answers and drafts that stopped runs left behind"))
def verify(**given: Any) -> int:
    """Check every file of the lake against its digest, and rebuild what is derived. Exits with 1 on damage."""
    verification = evallake.verify(**given)
    print(verification)
    return 0 if verification.is_sound else 1
