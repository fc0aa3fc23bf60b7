"""The sensor that evaluates a suite when its provider or checkpoint changes."""

import json

import dagster as dg

from evallake.dagster_project.versions import provider_version
from evallake.dagster_project.wiring import Wiring


def provider_sensor(wiring: Wiring) -> dg.SensorDefinition:
    @dg.sensor(
        name=wiring.name("provider_changed"),
        job_name=wiring.name("suite"),
        description=f"Runs {wiring.suite.name} when its provider's code, options or checkpoint have changed.",
    )
    def sensor(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        # The versions that the last tick saw, and that were last evaluated.
        seen, evaluated = json.loads(context.cursor or "[null, null]")
        version = provider_version(wiring.suite)
        if version != seen:
            context.update_cursor(json.dumps([version, evaluated]))
            return dg.SkipReason(
                "Waiting one more tick, in case the provider's files are still being written."
            )
        if version == evaluated:
            return dg.SkipReason("The provider hasn't changed.")
        context.update_cursor(json.dumps([version, version]))
        # A function's fingerprint doesn't see its weights, so under `reuse` it would get the old ones' answers.
        forced = {"resources": {wiring.resource: {"config": {"force": True}}}}
        return dg.RunRequest(run_config=forced if evaluated else None)

    return sensor
