"""Completes a provider's description, so that it alone identifies the provider's raw answers."""

import json
import platform
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

from evallake.providers.base import Provider, ProviderError, Wrapper
from evallake.providers.devices import synchronize_started
from evallake.providers.harness import describe_error

# One key for all that is added, so that nothing in the provider's own description is overwritten.
BUILT_FROM = "built_from"


class UsersProvider(Wrapper):
    """Adds its name, options and code to the description of a user's provider, which still proves nothing.

    `code` gives a digest. It is called only if a description is wanted, since an object may be large.
    """

    def __init__(
        self, inner: Provider, name: str, options: Mapping[str, Any], code: Callable[[], str]
    ) -> None:
        super().__init__(inner)
        self.is_proven, self.sees_paths = False, True
        self.name, self.options, self.code = name, options, cache(code)

    def describe(self) -> dict[str, Any]:
        options = {key: value for key, value in self.options.items() if key not in self.neutral_options}
        built_from = {"provider": self.name, "options": _as_json(options), "code": self.code()}
        return {**self.inner.describe(), BUILT_FROM: built_from}

    def read(self, inputs: Sequence[Any], answers: Sequence[Any]) -> Sequence[Any]:
        """Call the user's `read`, and end the run if it raises or returns too few or too many outputs."""
        method = f"The method read(inputs, answers) of {self.name}"
        try:
            outputs = list(self.inner.read(inputs, answers))
        except Exception as error:
            raise ProviderError(f"{method} failed. {describe_error(error)}") from error
        if len(outputs) != len(answers):
            raise ProviderError(f"{method} returned {len(outputs)} outputs for {len(answers)} answers.")
        return outputs

    def synchronize(self) -> None:
        self.inner.synchronize()
        synchronize_started()


class BuiltIn(Wrapper):
    """Adds its name to the description of a provider of ours, and each option that the description lacks.

    One that it has is left to it, because there "8" from the command line and 8 from Python are the same.
    """

    def __init__(self, inner: Provider, name: str, options: Mapping[str, Any], is_proven: bool) -> None:
        super().__init__(inner)
        self.is_proven, self.sees_paths = is_proven, False
        self.name, self.options = name, {key.replace("-", "_"): value for key, value in options.items()}

    def describe(self) -> dict[str, Any]:
        description = self.inner.describe()
        covered = {*description, *self.neutral_options}
        options = {key: value for key, value in self.options.items() if key not in covered}
        return {**description, BUILT_FROM: {"provider": self.name, "options": _as_json(options)}}


class InEnvironment(Wrapper):
    """Adds the option `python` and this interpreter's version, since two environments may differ in libraries."""

    def __init__(self, inner: Provider, python: str) -> None:
        super().__init__(inner)
        self.python = python

    def describe(self) -> dict[str, Any]:
        description = self.inner.describe()
        built_from = {**description[BUILT_FROM], "python": self.python}
        return {**description, "python": platform.python_version(), BUILT_FROM: built_from}


def _as_json(options: Mapping[str, Any]) -> Any:
    return json.loads(json.dumps(options, default=str))
