{#
    One row per example, with `reference` and `predicted` cased and normalised as the options ask.
    The planner drops a whole branch, but it would compile the regexes of a `case` that is never taken.
#}
{% macro transcripts(examples) -%}
    select *, gold as reference, coalesce(prediction, '') as predicted
    from {{ examples }}
    where not (lowercase or normalize)
    union all
    select * exclude (texts), texts[1], texts[2]
    from (
        select *, list_transform(
            list_transform([gold, coalesce(prediction, '')], lambda line: {{ python_lower('line') }}),
            lambda line: case when normalize then {{ _without_punctuation('line') }} else line end
        ) as texts
        from {{ examples }}
        where lowercase or normalize
    )
{%- endmacro %}

{% macro _without_punctuation(text) -%}
    trim(regexp_replace(
        regexp_replace({{ text }}, '\p{P}', '', 'g'), '[{{ whitespace() }}]{2,}|[{{ odd_whitespace() }}]', ' ', 'g'
    ), ' ')
{%- endmacro %}

{# In a script written without spaces, each character is a word. #}
{% macro with_spaces(text) -%}
    if(unspaced = 'characters', {{ spaced_characters(text) }}, {{ text }})
{%- endmacro %}

{# In such a script, a space beside a character is no character. #}
{% macro without_stray_spaces(text) -%}
    {%- set spaces = '[' ~ whitespace() ~ ']*' -%}
    if(
        unspaced = 'characters',
        regexp_replace({{ text }}, '{{ spaces }}([{{ unspaced_scripts() }}]){{ spaces }}', '\1', 'g'),
        {{ text }}
    )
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
