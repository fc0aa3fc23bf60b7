sources:
  - name: lake
    schema: main
    tables:
      - name: timings
        description: One row per run and call of its provider, with the wall time in seconds.

models:
  - name: timing_metrics
    description: One row per run and metric. Quantiles of the time per call, linearly interpolated, in seconds.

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
