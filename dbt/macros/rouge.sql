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
    list_transform(
        case
            when tokenizer = 'unicode' and strlen({{ text }}) != length({{ text }})
                then {{ split_at_spaces(spaced) }}
            else regexp_extract_all({{ text }}, '[a-z0-9]+')
        end,
        lambda word: hash(if(stem, coalesce(stems[word], word), word))
    )
{%- endmacro %}

{#
    The matches of rougeLsum. `pairs` has the columns `keys`, and `predicted_lines` and `reference_lines`
    (lists of lists of tokens). Yields the keys and `matches_1`.
#}
{% macro union_subsequence_matches(pairs, keys) -%}
    with texts as (
        select {{ keys }}, predicted_lines, reference_lines, flatten(predicted_lines) as predicted from {{ pairs }}
    ),

    reference_lines as (
        select
            {{ keys }},
            predicted_lines,
            generate_subscripts(reference_lines, 1) as line_number,
            unnest(list_transform(reference_lines, lambda line: {{ shared_tokens('line', 'predicted') }})) as line
        from texts
    ),

    blocked as (
        select *, {{ subsequence_blocks('line') }} from reference_lines where len(line) > 0
    ),

    -- A token with no match steers which LCS is read back, but a run of them does no more than its first.
    line_pairs as (
        select
            * exclude (predicted_lines),
            unnest(list_transform(predicted_lines, lambda tokens: list_filter(
                tokens, lambda token, place: list_contains(line, token) or list_contains(line, tokens[place - 1])
            ))) as predicted_line
        from blocked
    ),

    tabulated as (
        select *, {{ subsequence_history('predicted_line') }} as history
        from line_pairs
        where len(predicted_line) > 0
    ),

    traced as (
        select {{ keys }}, line_number, line, {{ subsequence_places('predicted_line', 'history') }} as places
        from tabulated
    ),

    united as (
        select distinct
            {{ keys }}, line_number, unnest(places) as place, unnest(list_select(line, places)) as token
        from traced
    ),

    hits as (
        select {{ keys }}, list(token) as reference from united group by {{ keys }}
    ),

    unclipped as (
        select {{ keys }}, texts.predicted, hits.reference from texts left join hits using ({{ keys }})
    )

    select * from ({{ ngram_matches('unclipped', keys, [1]) }})
{%- endmacro %}
