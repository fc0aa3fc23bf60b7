sources:
  - name: lake
    description: >
      Views over the Parquet files of the lake's committed runs, which the plugin in profiles.yml creates. Each
      scorer has one too: its runs' examples, with their stored observations and their scoring options.
    tables:
      - name: runs
        description: One row per record in `runs/`, with the `scorer` of its task and its `leaderboard`.
      - name: predictions
        description: One row per run and example in `predictions/`, with lists and records as JSON.
      - name: stored_metrics
        description: The rows of `scored_metrics` that `scores/` keeps, with the intervals from resampling.
      - name: stored_replicates
        description: The rows of `resampling_kept` that `scores/` keeps, one per run, metric of the whole run and resample.

models:
  - name: scored_statistics
    description: The rows of every scorer's `_statistics` model.
  - name: scored_metrics
    description: The rows of every scorer's `_metrics` model, and two more for each interval.
  - name: leaderboards
    description: One row per run that stands on a leaderboard. `compare` puts the runs that it is given in its place.
  - name: example_headlines
    description: One row per run and example, with its headline, verdict and loss from its statistics.
