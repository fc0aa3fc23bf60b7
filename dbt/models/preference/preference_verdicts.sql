{{ config(materialized='ephemeral') }}

{% set noun = '(?:output|response|assistant|answer|model|system)' %}
{% set heading = '(?:verdict|winner|preference|choice)' %}
{% set side = '[ _]?\\(?[ab12]\\b\\)?' %}
{# A side that follows a heading, or that is said to be better.
   An "if", an "or", or the word after an article, is taken along and spoils it. #}
{% set usual_pattern = '(?i)(\\b' ~ heading ~ '["*\\s]*[:=]["*\\s]*(?:a tie|(?-i:a) \\w|'
    ~ noun ~ '?' ~ side ~ '|tie\\b)'
    ~ '(?:\\s*[<>=]+\\s*[ab]\\b| or ' ~ noun ~ '?' ~ side ~ ')?'
    ~ '|\\b(?:(?:if|whether) )?' ~ noun ~ side ~ '\\*{0,2} is better)' %}
{% set responses = "[columns ->> 'response_a', columns ->> 'response_b']" %}

with pairs as (
    select
        run_id,
        example_index,
        numbers,
        swapped,
        label_map,
        case gold when 'A' then 0 when 'tie' then 0.5 when 'B' then 1 end::double as label,
        len(prediction) = 2 as has_both_orders,
        {% for each in ['a', 'b'] %}
            nullif(columns ->> 'system_{{ each }}', '') as system_{{ each }},
            coalesce(
                length(columns ->> 'response_{{ each }}'),
                try_cast(columns ->> 'length_{{ each }}' as integer)
            ) as length_{{ each }},
            coalesce(columns ->> 'response_{{ each }}_failure', '') != '' as has_{{ each }}_failed,
        {% endfor %}
        {% for n in [1, 2] %}
            {{ verdict_words('prediction[' ~ n ~ ']', responses, usual_pattern) }} as words_{{ n }},
        {% endfor %}
        has_a_failed or has_b_failed as is_failed
    from {{ source('lake', 'preference') }}
),

bare as (
    select
        {% for n in [1, 2] %}
            regexp_replace(
                coalesce(label_map[words_{{ n }}], words_{{ n }}),
                '^(?:{{ heading }}\W*)?{{ noun }}?_?|is better$|[\s()*]', '', 'g'
            ) as bare_{{ n }},
            {{ number_in('bare_' ~ n) }} as number_{{ n }},
        {% endfor %}
        *
    from pairs
),

-- How far each reply prefers the answer that it was shown second, from 0 to 1.
as_shown as (
    select
        {% for n in [1, 2] %}
            case
                when bare_{{ n }} in ('a', 'first', 'a>b', 'a>>b', 'b<a', 'b<<a') then 0
                when bare_{{ n }} in ('b', 'second', 'b>a', 'b>>a', 'a<b', 'a<<b') then 1
                when bare_{{ n }} in ('tie', 'draw', 'equal', 'c', 'a=b', 'b=a', 'tiebothbad') then 0.5
                when numbers = 'probability' then if(number_{{ n }} between 0 and 1, number_{{ n }}, null)
                when number_{{ n }} = 0 then 0.5
                when number_{{ n }} between 1 and 2 then number_{{ n }} - 1
            end::double as shown_{{ n }},
        {% endfor %}
        *
    from bare
),

-- And how far it prefers B. A system's name means the same in either order.
mapped as (
    select
        {% for n, shown in [(1, 'shown_1'), (2, "if(swapped = 'mapped', shown_2, 1 - shown_2)")] %}
            coalesce(
                {{ shown }}, case words_{{ n }} when lower(system_a) then 0 when lower(system_b) then 1 end
            ) as order_{{ n }},
        {% endfor %}
        *
    from as_shown
)

select
    run_id,
    example_index,
    label,
    system_a,
    system_b,
    length_a,
    length_b,
    case
        when is_failed then (1 + has_a_failed::int - has_b_failed::int) / 2
        when has_both_orders then (order_1 + order_2) / 2
        else order_1
    end as verdict,
    {% for name, value in [('', 'verdict'), ('first_', 'order_1'), ('second_', 'order_2')] %}
        (sign(round({{ value }} - 0.5, 12)) + 1) / 2 as {{ name }}choice,
    {% endfor %}
    is_failed
from mapped
