{# The words of a lower-case answer as SQuAD compares them: without ASCII punctuation or articles. #}
{% macro answer_words(text) -%}
    {%- set bare = "regexp_replace(" ~ text ~ ", '[[:punct:]]+', '', 'g')" -%}
    {#- `\b` knows only ASCII letters. A match uses up the mark after it, so a second pass finds the rest. -#}
    {%- set article = "'(^|[^\\pL\\pN])(?:a|an|the)($|[^\\pL\\pN])', '\\1 \\2', 'g'" -%}
    list_filter(
        case
            when regexp_matches({{ text }}, '[^ -~]')
                then {{ split_words('regexp_replace(regexp_replace(' ~ bare ~ ', ' ~ article ~ '), ' ~ article ~ ')') }}
            else string_split({{ bare }}, ' ')
        end,
        lambda word: word not in ('', 'a', 'an', 'the')
    )
{%- endmacro %}
