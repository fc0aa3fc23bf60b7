sources:
  - name: lake
    tables:
      - name: bills
        description: One row per billed answer in `usage/`, written as it came, with a list of its calls.

models:
  - name: usage_metrics
    description: >
      One row per run that was billed, and amount: the tokens and the cost of the calls behind its answers,
      whether it made them or reused them. Null unless every call states it.
    data_tests: [equals_the_stored_scores]
  - name: usage
    description: One row per billed call, once however often its answer is reused or rescored.
    columns:
      - name: run_id
        description: The first run that has its answer. Null if none has, as for a stopped run or a replaced failure.
      - name: name
        description: The name of that run, or else the name that the run was to be saved under.
        data_tests: [not_null]
      - name: provider
        description: The provider, as it was named.
      - name: answered_at
        description: When its answer was stored.
      - name: prompt_tokens
        description: As the server or the provider counted them. Null where it didn't.
      - name: completion_tokens
        description: Likewise, with the thoughts.
      - name: cached_tokens
        description: Those of `prompt_tokens` that came from the server's cache.
      - name: reasoning_tokens
        description: Those of `completion_tokens` that were thoughts.
      - name: cost
        description: The server's own figure, else from the latest prices that were given for it, else null.

unit_tests:
  - name: a_shared_answer_counts_once_and_a_partly_known_cost_is_unknown
    model: usage_metrics
    given:
      - input: source('lake', 'predictions')
        format: sql
        rows: |
          select 'r' as run_id, 0 as sample, input_digest, [{
            'prompt_tokens': 10, 'completion_tokens': 1, 'cached_tokens': null::int, 'reasoning_tokens': null::int,
            'cost': cost
          }] as usage
          from (values ('a', 0.5), ('a', 0.5), ('b', null)) as answers (input_digest, cost)
    expect:
      rows:
        - {metric: prompt_tokens, value: 20}
        - {metric: completion_tokens, value: 2}
        - {metric: cost, value: null}
