"""The significance level of a comparison's tests, and the variables from which its models read it."""

from statistics import NormalDist

import duckdb

ALPHA = 0.05


def critical_value(alpha: float) -> float:
    """The normal quantile of a two-sided test at this level."""
    return -NormalDist().inv_cdf(alpha / 2)


def set_level(database: duckdb.DuckDBPyConnection, alpha: float) -> None:
    database.execute(f"""
        set variable alpha = {alpha}::double;
        set variable z_alpha = {critical_value(alpha)}::double
    """)
