sources:
  - name: resampling
    schema: main
    description: Temporary tables, most of them filled from the models below by warehouse/scoring/resampling.py.
    tables:
      - name: run_sums
        description: One run's rows of its scorer's `_sums` model.
      - name: bucket_totals
        description: The rows of `resampling_totals`, which the lake keeps.
      - name: resampled_totals
        description: Those of them that are being resampled.
      - name: cells
        description: The rows of `resampling_cells`.
      - name: figures
        description: >
          One row per slice and metric that is resampled, numbered by `figure`, with its slice's `units`, the
          `most` that it can be, and what its model says about it through `metric_rows`.
      - name: replicates
        description: One row per figure and resample in which it is defined.
      - name: crowded
        description: The rows of `resampling_crowded`.
      - name: drawn
        description: The replicates so far.
      - name: simplified
        description: Replicates of totals in which the crowded statistics are left out or merged.

models:
  - name: resampling_totals
    description: One row per slice, class, statistic and bucket whose total is not 0. `is_clustered` says whether any examples share a unit.
  - name: resampling_units
    description: One row per slice and rare class, with how many independent units it has.
  - name: resampling_cells
    description: One row per slice, class and statistic, with its buckets' totals and how often to resample them.
  - name: resampling_sums
    description: A `_sums` model in which each run is a resample.
  - name: resampling_crowded
    description: One row per statistic that has many classes.
  - name: resampling_merged
    description: The bucket totals, with all the classes of those statistics as one.
  - name: resampling_extension
    description: The further replicates of each figure that was the same in every resample drawn both ways.
  - name: resampling_intervals
    description: Two rows per figure, `<metric>_ci_low` and `<metric>_ci_high`, the ends of its 95% interval, or null with the reason in `no_interval`.
  - name: resampling_kept
    description: The replicates of the whole run's figures, which the lake keeps for `standings`.
