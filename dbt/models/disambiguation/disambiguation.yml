sources:
  - name: lake
    tables:
      - name: disambiguation
        description: One row per run and mention, with its gold identity and its predicted cluster.

models:
  - name: disambiguation_statistics
    description: >
      One row per run, cell and statistic, under the cell's first mention. Its shares of the pairs that are
      rightly joined (`tp`), wrongly joined (`fp`) and wrongly apart (`fn`), unless 0. The class is `entities` or `literals`.
  - name: disambiguation_sums
    description: One row per run, slice, kind and statistic, summed over mentions.
  - name: disambiguation_metrics
    description: One row per run, slice and metric. Pairwise precision, recall and F1, from 0 to 1.
    data_tests: [equals_the_stored_scores]

unit_tests:
  - name: a_wrong_pair_is_shared_between_its_two_mentions
    model: disambiguation_statistics
    given:
      - input: source('lake', 'disambiguation')
        format: sql
        rows: |
          select 'r' as run_id, example_index, {'identity': entity, 'language': 'en'} as gold,
            'one' as prediction, 'literal' as empty_uri, null::bigint as slice_group
          from (values (0, 'Q1'), (1, 'Q1'), (2, '1^^decimal'), (3, null)) as mentions (example_index, entity)
    expect:
      format: csv
      rows: |
        example_index,class,statistic,value
        0,entities,tp,1
        0,entities,fp,1
        2,literals,fp,1
