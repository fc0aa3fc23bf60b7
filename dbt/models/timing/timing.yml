sources:
  - name: lake
    tables:
      - name: timings
        description: One row per run and call of its provider, with the wall time in seconds.

models:
  - name: timing_metrics
    description: >
      One row per run, slice and metric. Quantiles of the time per call, linearly interpolated, in seconds;
      and for a throughput run, items per second of each kind of output with a 95% interval. For a
      latency run, each case's quantiles, rates and resources.
    data_tests: [equals_the_stored_scores]

unit_tests:
  - name: loading_is_not_a_call
    model: timing_metrics
    given:
      - input: source('lake', 'timings')
        rows:
          - {run_id: r, case_name: predict, phase: load, seconds: 60}
          - {run_id: r, case_name: predict, phase: timed, seconds: 0}
          - {run_id: r, case_name: predict, phase: timed, seconds: 20}
    expect:
      rows:
        - {metric: call_p50_seconds, value: 10, n: 2}
        - {metric: call_p95_seconds, value: 19, n: 2}

  - name: a_steady_rate_has_no_margin
    model: timing_metrics
    given:
      - input: source('lake', 'timings')
        rows:
          - {run_id: r, case_name: tokens, phase: load, seconds: 60, items: 0}
          - {run_id: r, case_name: tokens, phase: trial, repetition: 0, seconds: 1, items: 100}
          - {run_id: r, case_name: tokens, phase: trial, repetition: 1, seconds: 4, items: 400}
    expect:
      rows:
        - {slice: tokens, metric: items_per_second, value: 100, n: 2}
        - {slice: tokens, metric: items_per_second_ci_low, value: 100, n: 2}
        - {slice: tokens, metric: items_per_second_ci_high, value: 100, n: 2}
        - {slice: tokens, metric: items_per_second_margin, value: 0, n: 2}
        - {slice: tokens, metric: total_items, value: 500, n: 2}
