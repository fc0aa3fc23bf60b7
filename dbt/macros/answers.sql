{# The words of an answer as SQuAD compares them: in lower case, without ASCII punctuation or articles. #}
{% macro answer_words(text) -%}
    {%- set punctuation = "'[[:punct:]]+', '', 'g'" -%}
    {#- `\b` knows only ASCII letters. A match uses up the mark after it, so a second pass finds the rest. -#}
    {%- set article = "'(^|[^\\pL\\pN])(?:a|an|the)($|[^\\pL\\pN])', '\\1 \\2', 'g'" -%}
    {%- set bare -%}
        regexp_replace(
            regexp_replace(regexp_replace({{ python_lower(text) }}, {{ punctuation }}), {{ article }}), {{ article }}
        )
    {%- endset -%}
    list_filter(
        case
            when regexp_matches({{ text }}, '[^ -~]') then {{ split_words(bare) }}
            else string_split(regexp_replace(lower({{ text }}), {{ punctuation }}), ' ')
        end,
        lambda word: word not in ('', 'a', 'an', 'the')
    )
{%- endmacro %}

{# The words of an answer with its articles. #}
{% macro all_answer_words(text) -%}
    {{ split_words("regexp_replace(lower(" ~ text ~ "), '[[:punct:]]+', '', 'g')") }}
{%- endmacro %}
