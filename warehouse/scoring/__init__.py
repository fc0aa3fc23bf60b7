"""Runs the dbt models on a lake: as the SQL that dbt compiled, or through dbt itself."""
