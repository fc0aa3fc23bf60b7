{#
    Text as the reference scorers see it, which is as Python does. DuckDB's own `\s` is ASCII, its `trim`
    leaves tabs, and its `lower` knows no special cases.
#}

{# For use inside a regex's brackets: what `str.isspace` accepts, without and with the space itself. #}
{% macro odd_whitespace() -%}
    \t-\r\x1c-\x1f\x85\xa0\x{1680}\x{2000}-\x{200a}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}
{%- endmacro %}

{% macro whitespace() -%}
    \x20{{ odd_whitespace() }}
{%- endmacro %}

{# The non-empty pieces between spaces. #}
{% macro split_at_spaces(text) -%}
    list_filter(string_split({{ text }}, ' '), lambda piece: piece != '')
{%- endmacro %}

{# `str.split()`. #}
{% macro split_words(text) -%}
    {{ split_at_spaces("regexp_replace(" ~ text ~ ", '[" ~ odd_whitespace() ~ "]', ' ', 'g')") }}
{%- endmacro %}

{# `str.strip()`. #}
{% macro strip_whitespace(text) -%}
    regexp_replace(regexp_replace({{ text }}, '^[{{ whitespace() }}]+', ''), '[{{ whitespace() }}]+$', '')
{%- endmacro %}

{# `str.lower()`: İ keeps its dot, and Σ at the end of a word is ς. `text` should be a column. #}
{% macro python_lower(text) -%}
    {%- set cased = '\\p{Lu}\\p{Ll}\\p{Lt}\\xaa\\xba\\x{2160}-\\x{217f}\\x{24b6}-\\x{24e9}'
        ~ '\\x{1f130}-\\x{1f149}\\x{1f150}-\\x{1f169}\\x{1f170}-\\x{1f189}' -%}
    {%- set ignorable = '\\p{Mn}\\p{Me}\\p{Cf}\\p{Lm}\\p{Sk}\\x27.:\\xb7\\x{387}\\x{55f}\\x{5f4}\\x{2018}\\x{2019}'
        ~ '\\x{2024}\\x{2027}\\x{fe13}\\x{fe52}\\x{fe55}\\x{ff07}\\x{ff0e}\\x{ff1a}' -%}
    lower(replace(
        case
            when contains({{ text }}, 'Σ') then regexp_replace(
                {{ text }},
                '([{{ cased }}][{{ ignorable }}]*)Σ([{{ ignorable }}]*(?:[^{{ cased }}{{ ignorable }}]|$))',
                '\1ς\2',
                'g'
            )
            else {{ text }}
        end,
        'İ', 'i' || chr(775)
    ))
{%- endmacro %}

{# For use inside a regex's brackets: Thai, Lao, Tibetan, Myanmar, Khmer, Han and kana, with their punctuation. #}
{% macro unspaced_scripts() -%}
    \x{e00}-\x{109f}\x{1780}-\x{17ff}\x{3001}-\x{30ff}\x{3400}-\x{9fff}\x{f900}-\x{faff}
    {#- -#}
    \x{ff01}\x{ff08}\x{ff09}\x{ff0c}\x{ff1a}\x{ff1b}\x{ff1f}\x{ff61}-\x{ff9f}\x{20000}-\x{3ffff}
{%- endmacro %}

{# Each character of those scripts becomes a word of its own. #}
{% macro spaced_characters(text) -%}
    regexp_replace({{ text }}, '[{{ unspaced_scripts() }}]', ' \0 ', 'g')
{%- endmacro %}
