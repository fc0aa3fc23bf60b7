{# From a model's reply to its answer. Each macro gives null where it finds none. `text` should be a column. #}

{# What follows the thoughts. A thought that never ends has nothing after it. #}
{% macro after_thoughts(text) -%}
    {%- set tag = '(?:think|thought|thinking)' -%}
    regexp_replace(
        regexp_replace({{ text }}, '(?s)^.*(?:</{{ tag }}>|\[/THINK\])', ''), '(?s)^\s*(?:<{{ tag }}>|\[THINK\]).*', ''
    )
{%- endmacro %}

{# What follows a thought that opens the reply. A closing tag further on is ignored, as it may be in a quoted reply. #}
{% macro after_opening_thought(text) -%}
    {%- set tag = '(?:think|thought|thinking)' -%}
    regexp_replace({{ text }}, '(?s)^\s*(?:<{{ tag }}>|\[THINK\]).*?(?:</{{ tag }}>|\[/THINK\]|$)', '')
{%- endmacro %}

{% macro last_match(text, pattern, group=1) -%}
    regexp_extract_all({{ text }}, '{{ pattern }}', {{ group }})[-1]
{%- endmacro %}

{# The content of the last `\boxed{}`. A pattern can't count braces, so they may nest six deep. #}
{% macro last_boxed(text) -%}
    {%- set content = '(?:[^{}]|\\{' * 6 ~ '[^{}]*' ~ '\\})*' * 6 -%}
    {{ last_match(text, '\\\\(?:boxed|fbox)\\s*\\{(' ~ content ~ ')\\}') }}
{%- endmacro %}

{#
    With LaTeX's fractions and separators, and other signs and digits, as they would be typed. The parts of a
    mixed number are joined, so that `1 1/2`, `1\frac{1}{2}` and `1½` are all `1_1/2`.
#}
{% macro plain_numerals(text) -%}
    {%- set plain = namespace(text="translate(" ~ text ~ ", '−€£０１２３４５６７８９．', '-$$0123456789.')") -%}
    {%- for sign, parts in {'½': '{1}{2}', '⅓': '{1}{3}', '⅔': '{2}{3}', '¼': '{1}{4}', '¾': '{3}{4}'}.items() -%}
        {%- set plain.text = "replace(" ~ plain.text ~ ", '" ~ sign ~ "', '\\frac" ~ parts ~ "')" -%}
    {%- endfor -%}
    regexp_replace(
        regexp_replace(
            regexp_replace(
                regexp_replace({{ plain.text }}, '(\d)(?: ?(\\[dt]?frac\{\d+\}\{\d+\})| (\d+/\d))', '\1_\2\3', 'g'),
                '\\[dt]?frac\{(-?\d+)\}\{(\d+)\}', '\1/\2', 'g'
            ),
            '\{,\}|,\\!|\\,', ',', 'g'
        ),
        '\\?\$', '', 'g'
    )
{%- endmacro %}

{% macro number_pattern() -%}
    -?(?:(?:(?:\d{1,3}(?:,\d{3})+|\d+)_)?\d+/\d+|(?:\d{1,3}(?:,\d{3})+\b|\d+)(?:\.\d+)?(?:[eE][-+]?\d+)?|\B\.\d+)
{%- endmacro %}

{# The last number in a text of `plain_numerals`. The dash of `10-12` is no sign, nor the last dot of `so...5` a point. #}
{% macro last_number(text) -%}
    {{ last_match("regexp_replace(" ~ text ~ ", '(\\d[eE]-\\d+)|([\\w)])-|\\.\\.+', '\\1\\2 ', 'g')", number_pattern(), 0) }}
{%- endmacro %}

{#
    One spelling for each value. Digits stay text, so that long integers are compared exactly. Only a fraction
    below 1 makes a mixed number with the number before it. A double under 0.0001 prints with an exponent, so
    a decimal that small is made a double too.
#}
{% macro canonical_number(number) -%}
    {%- set digits = "replace(" ~ number ~ ", ',', '')" -%}
    {%- set whole = "try_cast(regexp_extract(" ~ digits ~ ", '(\\d+)_', 1) as double)" -%}
    {%- set numerator = "try_cast(split_part(split_part(" ~ digits ~ ", '_', -1), '/', 1) as double)" -%}
    {%- set denominator = "nullif(coalesce(try_cast(split_part(" ~ digits ~ ", '/', 2) as double), 1), 0)" -%}
    {%- set quotient -%}
        case
            when {{ whole }} is not null and {{ numerator }} < {{ denominator }}
                then if(starts_with({{ number }}, '-'), -1, 1) * ({{ whole }} * {{ denominator }} + {{ numerator }})
            else {{ numerator }}
        end / {{ denominator }}
    {%- endset -%}
    regexp_replace(
        regexp_replace(
            regexp_replace(
                if(regexp_matches({{ number }}, '[/eE]|^-?0*\.0000'), ({{ quotient }})::varchar, {{ digits }}),
                '(\.\d*[1-9])0+$|\.0+$', '\1'
            ),
            '^(-?)0*(\d)', '\1\2'
        ),
        '^-?(0)$|^(-?)(\.)', if(regexp_matches({{ number }}, '^-?\.'), '\20\3', '\1')
    )
{%- endmacro %}

{#
    The letter of a choice: the last that is stated as the answer, or else one that the reply opens with, or ends on
    after "is", or the only one in brackets. "A" and "I" followed by a word are words, and a list of the choices
    opens with no answer. Several letters in that place, as in "B or C", are no answer either.
#}
{% macro chosen_letter(text) -%}
    {%- set opening = '(?:[\\s*_$(\\[{"]|\\\\(?:boxed|text|textbf|mathrm)\\b|(?i:option|choice))*' -%}
    {%- set several = _several_letters() -%}
    {%- set letter = '(' ~ several ~ '|[B-HJ-Z]\\b|[AI](?: *(?:[^\\w ]|$)| (?:is|as|because|since)\\b))' -%}
    {%- set verb = '[*_"]*(?i: is:?| would be|\\s*:)' -%}
    {%- set answer = '(?:(?i:answer)' ~ verb ~ '|<answer>|\\\\boxed)' -%}
    {%- set option = '(?i:option|choice)' ~ verb -%}
    {%- set stated = '(?:' ~ answer ~ '|' ~ option ~ ')' -%}
    {%- set unlisted = "regexp_replace(" ~ text ~ ", '^\\W*A[.:)].*\\n\\W*B[.:)]', '-')" -%}
    {%- set bracketed = "list_distinct(regexp_extract_all(" ~ text ~ ", '\\(([A-Z])\\)', 1))" -%}
    nullif(upper(left(regexp_replace(coalesce(
        {{ last_match(text, answer ~ opening ~ letter) }},
        {{ last_match(text, option ~ opening ~ letter) }},
        {{ last_match(unlisted, '^' ~ opening ~ '(' ~ several ~ '|[A-Z])(?:[*_]*[.:)\\]]|[*_]* *(?:\\n|$)| is (?:correct|right|the))') }},
        {{ last_match(text, '(?:^|' ~ stated ~ ')' ~ opening ~ '([a-z])\\W*$') }},
        {{ last_match(text, '\\b(?:is|be|choose|pick)\\b' ~ opening ~ '([A-Z])\\W*$') }},
        if(len({{ bracketed }}) = 1, {{ bracketed }}[1], null)
    ), '^{{ several }}', ''), 1)), '')
{%- endmacro %}

{# A pattern for "B or C", "(B)/(C)" or "A, B and C". Without "or", they must end the line, unlike "B, and C is wrong". #}
{% macro _several_letters() -%}
    {%- set before, after = '[*_$(\\[]*(?i:option |choice )?', '[*_$)\\]]*' -%}
    {%- set comma = '(?:,? and |, ?| & )' ~ before -%}
    {%- set either = '(?:,? \\(?or (?:maybe |perhaps |possibly )?| ?/ ?)' ~ before -%}
    [A-Z]{{ after }}(?:{{ comma }}[A-Z]{{ after }})*(?:{{ either }}[A-Z]\b|{{ comma }}[A-Z][^\w\n]*(?m:$))
{%- endmacro %}
