"""What the tests of each stored format share."""

import json


def facts(rows, columns):
    """Later versions may add rows and columns, and fill in intervals."""
    kept = [name for name in columns if name not in ("ci_low", "ci_high", "no_interval")]
    return {
        json.dumps([round(row[name], 9) if isinstance(row[name], float) else row[name] for name in kept])
        for row in rows
    }


def assert_holds_every_row(cli, relations):
    for relation, expected in relations.items():
        found = json.loads(cli("sql", f"set timezone = 'UTC'; from {relation}", "--format", "json"))
        assert facts(expected, expected[0]) <= facts(found, expected[0]), relation
        assert relation in ("metrics", "example_scores") or len(found) == len(expected), relation
