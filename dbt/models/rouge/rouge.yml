sources:
  - name: lake
    tables:
      - name: rouge
        description: >
          One row per run and summary, with its references and prediction. Where stemming is asked for, `stems`
          maps their words to Porter stems.

models:
  - name: rouge_statistics
    description: >
      One row per run, summary and statistic: F, precision and recall of each kind of ROUGE, from 0 to 1, against
      the reference with the best F of that kind.
  - name: rouge_sums
    description: One row per run, slice and statistic, summed over summaries.
  - name: rouge_metrics
    description: One row per run, slice and metric. Plain means over summaries, from 0 to 1.
    data_tests: [equals_the_stored_scores]

unit_tests:
  - name: swapped_lines_cost_rouge_l_but_not_rouge_lsum
    description: The second reference is the better one, and no pair of its words is in the predicted order.
    model: rouge_statistics
    given:
      - input: source('lake', 'rouge')
        format: sql
        rows: |
          select 'r' as run_id, 0 as example_index, 'ascii' as tokenizer, true as stem, true as lsum,
            map {'cats': 'cat'} as stems,
            ['bird', 'Cats' || chr(10) || 'nap.'] as gold, 'nap' || chr(10) || 'cat' as prediction
    expect:
      format: csv
      rows: |
        statistic,value
        rouge1,1
        rouge1_precision,1
        rouge1_recall,1
        rouge2,0
        rouge2_precision,0
        rouge2_recall,0
        rougeL,0.5
        rougeL_precision,0.5
        rougeL_recall,0.5
        rougeLsum,1
        rougeLsum_precision,1
        rougeLsum_recall,1
