with examples as not materialized (
    select * from {{ source('lake', 'wordsegmentation') }}
),

-- Only CoNLL-U tells tokens from words, and only a system that writes it has found the sentences itself.
with_tokens as not materialized (
    select * from examples
    where examples.gold.tokens is not null
),

with_sentences as not materialized (
    select * from examples
    where examples.prediction.sentences is not null
),

words as (
    {{ segment_matches('examples', 'words') }}
),

tokens as (
    {{ segment_matches('with_tokens', 'tokens') }}
),

sentences as (
    {{ segment_matches('with_sentences', 'sentences') }}
)

{{ match_statistic_rows('words', 'examples') }}
union all
{{ match_statistic_rows('tokens', 'with_tokens', 'tokens_') }}
union all
{{ match_statistic_rows('sentences', 'with_sentences', 'sentences_') }}
