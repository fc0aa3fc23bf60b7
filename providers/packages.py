"""Loads the providers and suites that installed packages add through entry points."""

from importlib.metadata import EntryPoint, entry_points
from typing import Any

from evallake.ingest.errors import InputError
from evallake.providers.base import Provider, Request
from evallake.providers.harness import describe_error
from evallake.providers.identity import UsersProvider
from evallake.providers.python_objects import adapt
from evallake.providers.user_modules import modules_digest, modules_named

PROVIDERS = "evallake.providers"
SUITES = "evallake.suites"
# The factory of a provider whose entry point names no Registration.
PLAIN_FACTORY = f"{__name__}:build"


def load_entry(entry: EntryPoint) -> Any:
    try:
        return entry.load()
    except (Exception, SystemExit) as error:
        raise entry_error(entry, f"could not be loaded. {describe_error(error).rstrip('.')}") from error


def entry_error(entry: EntryPoint, problem: str) -> InputError:
    package = entry.dist.name if entry.dist else entry.module
    return InputError(
        f'The entry point "{entry.name} = {entry.value}" in {entry.group} {problem}. '
        f"Fix or uninstall the package {package}."
    )


def build(request: Request) -> Provider:
    """The provider whose entry point names a function, an estimator or a pipeline."""
    entry = entry_points(group=PROVIDERS)[request.name]
    return adapt(load_entry(entry), request)


def with_code_digest(provider: Provider, request: Request, factory: str) -> Provider:
    """Add a digest of the package's code to the description, since a package under development keeps its version."""
    is_plain = factory == PLAIN_FACTORY
    module = entry_points(group=PROVIDERS)[request.name].module if is_plain else factory.partition(":")[0]
    digest = modules_digest(modules_named([module], package=module.partition(".")[0]))
    return UsersProvider(provider, request.name, request.options, lambda: digest)
