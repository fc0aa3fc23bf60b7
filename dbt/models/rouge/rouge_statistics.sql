{% set keys = 'run_id, example_index, reference_number' %}

with examples as (
    select * from {{ source('lake', 'rouge') }}
),

-- The prediction comes first and the references follow, so that one expression tokenises them all.
lowered as (
    select
        *,
        list_transform([coalesce(prediction, '')] || gold, lambda text: {{ python_lower('text') }}) as texts
    from examples
),

tokenized as (
    select
        run_id,
        example_index,
        lsum,
        list_transform(
            texts,
            lambda text: list_transform(
                if(lsum, string_split(text, chr(10)), [text]), lambda line: {{ rouge_tokens('line') }}
            )
        ) as texts
    from lowered
),

pairs as (
    select
        run_id,
        example_index,
        lsum,
        generate_subscripts(texts[2:], 1) as reference_number,
        texts[1] as predicted_lines,
        unnest(texts[2:]) as reference_lines,
        flatten(texts[1]) as predicted,
        unnest(list_transform(texts[2:], lambda lines: flatten(lines))) as reference
    from tokenized
),

ngram_overlaps as (
    {{ ngram_matches('pairs', keys, [1, 2]) }}
),

trimmed as (
    select
        *,
        {{ shared_tokens('predicted', 'reference') }} as shared_predicted,
        {{ shared_tokens('reference', 'predicted') }} as shared_reference
    from pairs
),

blocked as (
    select
        *,
        {{ subsequence_blocks('shared_reference') }}
    from trimmed
),

subsequences as (
    select
        {{ keys }},
        lsum,
        len(predicted) as predicted_length,
        len(reference) as reference_length,
        {{ subsequence_length('shared_predicted') }} as subsequence_length
    from blocked
),

-- With one line on each side, rougeLsum is rougeL.
multiline_pairs as (
    select * from pairs
    where lsum and len(predicted_lines) + len(reference_lines) > 2
),

line_unions as (
    {{ union_subsequence_matches('multiline_pairs', keys) }}
),

overlap_counts as (
    select
        {{ keys }},
        subsequences.lsum,
        subsequences.predicted_length,
        subsequences.reference_length,
        unnest(['rouge1', 'rouge2', 'rougeL', 'rougeLsum']) as variant,
        unnest([1, 2, 1, 1]) as n,
        unnest([
            ngram_overlaps.matches_1,
            ngram_overlaps.matches_2,
            subsequences.subsequence_length,
            coalesce(line_unions.matches_1, subsequences.subsequence_length)
        ]) as matches
    from subsequences
    inner join ngram_overlaps using ({{ keys }})
    left join line_unions using ({{ keys }})
),

scored as (
    select
        {{ keys }},
        variant,
        matches / greatest(predicted_length - n + 1, 1) as precision,
        matches / greatest(reference_length - n + 1, 1) as recall
    from overlap_counts
    where lsum or variant != 'rougeLsum'
),

-- F is worked out in rouge-score's order of operations, so that the same references tie.
with_f as (
    select
        *,
        {{ harmonic_mean('precision', 'recall') }} as f
    from scored
),

best_references as (
    select
        run_id,
        example_index,
        variant,
        arg_max([f, precision, recall], (f, -reference_number)) as scores
    from with_f
    group by run_id, example_index, variant
)

select
    run_id,
    example_index,
    null::varchar as class,
    variant || unnest(['', '_precision', '_recall']) as statistic,
    unnest(scores) as value
from best_references
