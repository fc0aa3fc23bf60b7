"""The errors that users see as a message and an exit status, without a traceback."""

from collections.abc import Iterable


class EvallakeError(Exception):
    """The work could not be done, although the call was right."""

    exit_status = 1


class InputError(EvallakeError, ValueError):
    """The call or its input is wrong."""

    exit_status = 2


class UnavailableError(EvallakeError):
    """The user has to supply something first: an extra, a licence decision or a provider."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a mistyped name, with the nearest match and the choices."""
    import difflib

    choices = sorted(known)
    folded = {choice.casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(name.casefold(), folded, n=1)
    hint = f' Did you mean "{folded[nearest[0]]}"?' if nearest else ""
    listing = f"Choose from: {', '.join(choices)}." if choices else "There is none to choose from."
    return InputError(f'Unknown {kind} "{name}".{hint} {listing}')
