with examples as not materialized (
    select * from {{ source('lake', 'wordsegmentation') }}
),

-- Only CoNLL-U tells tokens from words, and only a system that writes it has found the sentences itself.
with_tokens as not materialized (
    select * from examples
    where gold['sentences'] is not null
),

with_sentences as not materialized (
    select * from examples
    where prediction['sentences'] is not null
),

words as (
    {{ segment_matches('examples', 'gold.words', 'prediction.words', keys=['start', '"end"', 'part']) }}
),

-- The words of a multiword token all have its offsets.
tokens as (
    {{ segment_matches('with_tokens', 'gold.words', 'prediction.tokens') }}
),

sentences as (
    {{ segment_matches('with_sentences', 'gold.sentences', 'prediction.sentences') }}
)

{{ match_statistic_rows('words', 'examples') }}
union all
{{ match_statistic_rows('tokens', 'with_tokens', 'tokens_') }}
union all
{{ match_statistic_rows('sentences', 'with_sentences', 'sentences_') }}
