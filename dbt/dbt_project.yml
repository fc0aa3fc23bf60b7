name: evallake
config-version: 2
profile: evallake

flags:
  send_anonymous_usage_stats: false

vars:
  # Each has a source of its name, and the models `<scorer>_statistics`, `_sums` and `_metrics`.
  evallake_scorers: [
    answers, classification, decision, dependencyparsing, disambiguation, edits, entity_extraction,
    imageclassification, imported, latency, ner, parse, pos, redaction, relation_extraction, rouge,
    translation, wordsegmentation,
  ]

models:
  evallake:
    +materialized: table
    public:
      +materialized: view
    # These are run on one run's sums or on two runs at a time, by `evallake` itself.
    resampling:
      +materialized: ephemeral
    comparing:
      +materialized: ephemeral
