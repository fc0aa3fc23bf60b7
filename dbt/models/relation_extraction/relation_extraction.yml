sources:
  - name: lake
    tables:
      - name: relation_extraction
        description: One row per run and document, with its gold and predicted relations.

models:
  - name: relation_extraction_statistics
    description: >
      One row per run, document, predicate and statistic. A relation matches on both spans, their direction and
      the predicate's id. The `own_` statistics keep to the predicates that the provider declares.
  - name: relation_extraction_sums
    description: One row per run, slice, predicate and statistic, summed over documents.
  - name: relation_extraction_metrics
    description: One row per run, slice and metric. Precision, recall and F1 are micro averages, from 0 to 1.
    data_tests: [equals_the_stored_scores]
