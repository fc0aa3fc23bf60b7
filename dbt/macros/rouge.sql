{# The parts of ROUGE. Their rows have the columns of the source `rouge`. #}

{#
    The tokens of lower-case text, as hashes. In a script written without spaces, each character is a
    token, with its combining marks. `ー` and the half-width voicing marks belong to no one script.
#}
{% macro rouge_tokens(text) -%}
    {%- set unspaced = '\\p{Han}\\p{Hiragana}\\p{Katakana}\\p{Thai}\\p{Lao}\\p{Khmer}\\p{Myanmar}'
        ~ '\\x{30fc}\\x{ff70}\\x{ff9e}\\x{ff9f}' -%}
    {%- set spaced = "regexp_replace(regexp_replace(nfc_normalize(" ~ text ~ "), "
        ~ "'[^\\pL\\pN\\pM]\\pM*|^\\pM+', ' ', 'g'), '[" ~ unspaced ~ "]\\pM*', ' \\0 ', 'g')" -%}
    {%- set words -%}
        case
            when tokenizer = 'unicode' and strlen({{ text }}) != length({{ text }}) then {{ spaced }}
            else regexp_replace({{ text }}, '[^a-z0-9 ]+', ' ', 'g')
        end
    {%- endset -%}
    list_transform(
        {{ split_at_spaces(words) }},
        lambda word: hash(if(stem, coalesce(stems[word], word), word))
    )
{%- endmacro %}

{#
    The matches of rougeLsum. `pairs` has the columns `keys`, and `predicted_lines` and `reference_lines`
    (lists of lists of tokens). Yields the keys and `matches_1`, for the pairs that share a token.
#}
{% macro union_subsequence_matches(pairs, keys) -%}
    with whole_predictions as materialized (
        select *, flatten(predicted_lines) as predicted from {{ pairs }}
    ),

    reference_lines as (
        select
            {{ keys }},
            predicted_lines,
            generate_subscripts(reference_lines, 1) as line_number,
            unnest(list_transform(reference_lines, lambda line: {{ shared_tokens('line', 'predicted') }})) as line
        from whole_predictions
    ),

    blocked as (
        select *, {{ subsequence_blocks('line') }} from reference_lines where len(line) > 0
    ),

    line_pairs as (
        select * exclude (predicted_lines), unnest(predicted_lines) as whole_line from blocked
    ),

    -- A token with no match steers which LCS is read back, but a run of them does no more than its first.
    trimmed as (
        select
            * exclude (whole_line),
            list_filter(
                whole_line,
                lambda token, place: list_contains(line, token) or list_contains(line, whole_line[place - 1])
            ) as predicted_line
        from line_pairs
    ),

    tabulated as (
        select *, {{ subsequence_checkpoints('predicted_line') }}
        from trimmed
    ),

    taken as (
        select
            {{ keys }},
            line_number,
            line,
            unnest({{ subsequence_places('line', 'predicted_line') }}) as place
        from tabulated
    ),

    hits as (
        select distinct {{ keys }}, line_number, place, line[place] as token from taken
    ),

    united as (
        select {{ keys }}, predicted, reference
        from whole_predictions
        inner join (select {{ keys }}, list(token) as reference from hits group by {{ keys }}) using ({{ keys }})
    )

    {{ ngram_matches('united', keys, [1]) }}
{%- endmacro %}
