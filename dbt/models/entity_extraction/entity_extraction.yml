sources:
  - name: lake
    tables:
      - name: entity_extraction
        description: One row per run and document, with its gold and predicted mentions.

models:
  - name: entity_extraction_statistics
    description: >
      One row per run, document and statistic: true positives, false positives and false negatives by exact
      span, and, for each type, by exact span + type.
  - name: entity_extraction_sums
    description: One row per run, slice, type and statistic, summed over documents.
  - name: entity_extraction_metrics
    description: One row per run, slice and metric. Precision, recall and F1 are micro averages, from 0 to 1.
    data_tests: [equals_the_stored_scores]
