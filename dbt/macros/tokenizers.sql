{# The tokenisers of BLEU and chrF, as sacrebleu defines them. #}

{#
    Adds `texts`: the prediction and then each reference, cased as asked, so that one expression tokenises
    them all. The planner drops a whole branch, but it would compile the regexes of a `case` never taken.
#}
{% macro translation_texts(examples) -%}
    {%- set texts = "list_prepend(coalesce(prediction, ''), gold)" -%}
    select *, {{ texts }} as texts from {{ examples }} where not lowercase
    union all
    select *, list_transform({{ texts }}, lambda line: {{ python_lower('line') }}) from {{ examples }} where lowercase
{%- endmacro %}

{# Left-to-right passes of `regexp_replace`, one for each pair of pattern and replacement. #}
{% macro _rewritten(text, rules) -%}
    {{ 'regexp_replace(' * (rules | length) }}{{ text }}
    {%- for pattern, replacement in rules %}, '{{ pattern }}', '{{ replacement }}', 'g'){% endfor %}
{%- endmacro %}

{#
    A full stop or comma stays in a token only between digits. Patterns with groups are slow, so they are kept
    for the lines in which a digit can make a difference.
#}
{% macro _split_ascii_marks(text) -%}
    {% call let('spaced', _rewritten(text, [('[!-&(-+/:-@\\[-`{-~]', ' \\0 ')])) %}case
        when regexp_matches(spaced, '[.,]([0-9]|$)|[0-9]-') then {{ _rewritten('spaced', [
            ('([^0-9])([.,])', '\\1 \\2 '),
            ('([.,])([^0-9])', ' \\1 \\2'),
            ('([0-9])-', '\\1 - '),
        ]) }}
        else replace(replace(spaced, '.', ' . '), ',', ' , ')
    end{% endcall %}
{%- endmacro %}

{% macro _unescaped_line(text) -%}
    replace(replace(replace(replace(
        replace(replace({{ text }}, '<skipped>', ''), '-' || chr(10), ''),
        '&quot;', '"'), '&amp;', '&'), '&lt;', '<'), '&gt;', '>')
{%- endmacro %}

{# The first range is sacrebleu's slip for U+20000 and above. Published scores depend on it. #}
{% macro _split_chinese(text) -%}
    {%- set ranges = [
        ('2001', '2a6d'), ('2e80', '2fdf'), ('2ff0', '303f'), ('3100', '312f'), ('31a0', '31ef'),
        ('3200', '4db5'), ('4e00', '9fbb'), ('f900', 'fa2d'), ('fa30', 'fa6a'), ('fa70', 'fad9'),
        ('fe10', 'fe1f'), ('fe30', 'fe4f'), ('ff00', 'ffef'),
    ] -%}
    regexp_replace(
        regexp_replace({{ text }}, '^[{{ whitespace() }}]+', ''),
        '[{% for first, last in ranges %}\x{ {{- first -}} }-\x{ {{- last -}} }{% endfor %}]', ' \0 ', 'g'
    )
{%- endmacro %}

{# The range is where new emoji go, which may be newer than DuckDB's Unicode tables. #}
{% macro _split_unicode_marks(text) -%}
    {{ _rewritten(text, [
        ('(\\P{N})(\\p{P})', '\\1 \\2 '),
        ('(\\p{P})(\\P{N})', ' \\1 \\2'),
        ('[\\p{S}\\x{1fa70}-\\x{1faff}]', ' \\0 '),
    ]) }}
{%- endmacro %}

{# The code points of a text, without its whitespace. #}
{% macro characters(text) -%}
    string_split(replace(regexp_replace({{ text }}, '[{{ odd_whitespace() }}]', '', 'g'), ' ', ''), '')
{%- endmacro %}

{# The list of BLEU's tokens, under the tokeniser that the column `name` holds. #}
{% macro bleu_tokens(text, name) -%}
    {%- set line = "regexp_replace(" ~ text ~ ", '[" ~ whitespace() ~ "]+$', '')" -%}
    {%- set prepared -%}
        case {{ name }} when 'zh' then {{ _split_chinese(line) }} else ' ' || {{ _unescaped_line(line) }} || ' ' end
    {%- endset -%}
    {%- set spaced -%}
        case {{ name }} when 'intl' then {{ _split_unicode_marks(line) }} else {{ _split_ascii_marks(prepared) }} end
    {%- endset -%}
    case {{ name }} when 'char' then {{ characters(text) }} else {{ split_words(spaced) }} end
{%- endmacro %}

{# The words of chrF++: one ASCII mark is split off a word's end, or failing that its start. #}
{% macro chrf_words(text) -%}
    {%- set marks = "'!\"#$%&''()*+,-./:;<=>?@[\\]^_`{|}~'" -%}
    flatten(list_transform({{ split_words(text) }}, lambda word: case
        when strlen(word) = 1 then [word]
        when contains({{ marks }}, word[-1]) then [word[:-2], word[-1]]
        when contains({{ marks }}, word[1]) then [word[1], word[2:]]
        else [word]
    end))
{%- endmacro %}
