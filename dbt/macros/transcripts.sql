{# One row per example, with `reference` and `predicted` cased and normalised as the options ask. #}
{% macro transcripts(examples) -%}
    select *, {{ _normalized('gold') }} as reference, {{ _normalized('predicted_text') }} as predicted
    from (select *, coalesce(prediction, '') as predicted_text from {{ examples }})
{%- endmacro %}

{% macro _normalized(text) -%}
    case
        when normalize then trim(regexp_replace(
            regexp_replace({{ python_lower(text) }}, '\p{P}', '', 'g'),
            '[{{ whitespace() }}]{2,}|[{{ odd_whitespace() }}]', ' ', 'g'
        ), ' ')
        when lowercase then {{ python_lower(text) }}
        else {{ text }}
    end
{%- endmacro %}

{# Words as jiwer finds them, or null if there are none. Only a space or a run of whitespace parts two words. #}
{% macro transcript_words(text) -%}
    {%- set space = '[' ~ whitespace() ~ ']' -%}
    string_split(
        nullif(
            case
                when regexp_matches({{ text }}, '^{{ space }}|{{ space }}({{ space }}|$)')
                    then regexp_replace({{ strip_whitespace(text) }}, '{{ space }}{2,}', ' ', 'g')
                else {{ text }}
            end,
            ''
        ),
        ' '
    )
{%- endmacro %}

{# `levenshtein` takes strings, so each word becomes one code point: its first position in the reference. #}
{% macro word_levenshtein(reference, predicted) -%}
    levenshtein(
        {%- for words in [reference, predicted] %}
        list_aggr(
            list_transform({{ words }}, lambda word: chr(coalesce(list_position({{ reference }}, word), 0))),
            'string_agg', ''
        ){{ ',' if loop.first }}
        {%- endfor %}
    )
{%- endmacro %}

{# Against an empty reference, each insertion is a whole error, as in jiwer. With none, the rate is undefined. #}
{% macro error_rate(edits, size) -%}
    coalesce({{ ratio(edits, size) }}, nullif({{ edits }}, 0))
{%- endmacro %}
