{% set keys = 'run_id, example_index, reference_number' %}
{% set lengths = 'predicted_length, gold_length, common_length' %}

with examples as not materialized (
    select * from {{ source('lake', 'rouge') }}
),

-- The prediction comes first and the references follow, so that one expression tokenises them all.
lowered as not materialized (
    select
        *,
        list_transform([coalesce(prediction, '')] || gold, lambda text: {{ python_lower('text') }}) as texts
    from examples
),

tokenized as (
    select
        *,
        list_transform(texts, lambda text: {{ rouge_tokens('text') }}) as token_lists
    from lowered
),

pairs as (
    select
        run_id,
        example_index,
        lsum,
        generate_subscripts(gold, 1) as reference_number,
        token_lists[1] as predicted,
        unnest(token_lists[2:]) as reference
    from tokenized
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
        {{ subsequence_blocks('shared_reference') }} -- noqa: PRS
    from trimmed
),

subsequences as (
    select
        *,
        len(predicted) as predicted_length,
        len(reference) as gold_length,
        {{ subsequence_length('shared_predicted') }} as common_length -- noqa: PRS
    from blocked
),

whole_texts as (
    {{ ngram_matches('subsequences', keys ~ ', ' ~ lengths ~ ', lsum', [1, 2]) }} -- noqa: PRS
),

-- With one line on each side, rougeLsum is rougeL.
split_into_lines as (
    select
        *,
        list_transform(
            texts,
            lambda text: list_transform(string_split(text, chr(10)), lambda line: {{ rouge_tokens('line') }})
        ) as line_lists
    from lowered
    where lsum and contains(array_to_string(texts, ''), chr(10))
),

multiline_pairs as (
    select
        run_id,
        example_index,
        generate_subscripts(gold, 1) as reference_number,
        line_lists[1] as predicted_lines,
        unnest(line_lists[2:]) as reference_lines
    from split_into_lines
),

line_unions as (
    {{ union_subsequence_matches('multiline_pairs', keys) }} -- noqa: PRS
),

overlap_counts as (
    select
        whole_texts.*,
        unnest(['rouge1', 'rouge2', 'rougeL', 'rougeLsum']) as variant,
        unnest([1, 2, 1, 1]) as n,
        unnest([
            whole_texts.matches_1,
            whole_texts.matches_2,
            whole_texts.common_length,
            coalesce(line_unions.matches_1, whole_texts.common_length)
        ]) as matches
    from whole_texts
    left join line_unions
        on
            whole_texts.run_id = line_unions.run_id
            and whole_texts.example_index = line_unions.example_index
            and whole_texts.reference_number = line_unions.reference_number
),

scored as (
    select
        {{ keys }},
        variant,
        matches / greatest(predicted_length - n + 1, 1) as precision,
        matches / greatest(gold_length - n + 1, 1) as recall
    from overlap_counts
    where lsum or variant != 'rougeLsum'
),

-- F is worked out in rouge-score's order of operations, so that the same references tie.
with_f as (
    select
        *,
        coalesce({{ ratio('2 * precision * recall', 'precision + recall') }}, 0) as f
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
