"""Assets, checks and jobs that wire the warehouse into Dagster."""
