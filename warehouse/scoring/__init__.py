"""Running the dbt models: compiled for direct calls, or through dbt itself under Dagster."""
