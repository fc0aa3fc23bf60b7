{#
    Resampling is the double-or-nothing bootstrap: in each resample, a coin keeps or drops each bucket of
    examples. Neither buckets nor coins use DuckDB's own `hash`, which may change between its versions.
#}

{#
    The source's examples with their `bucket` and `columns`. `bucket_count` is a power of two. MD5 would take longer
    than scoring a label does, so a unit that is a plain number is stirred by multiplying and shifting instead.
#}
{% macro with_buckets(examples, columns=[]) -%}
    {%- set keys = (['run_id, example_index, slice_group, bucket_count, resampling_unit'] + columns) | join(', ') -%}
    with numbered as (
        select
            {{ keys }},
            case
                when resampling_unit is null then (example_index + 1)::uinteger
                when resampling_unit < ':' and regexp_full_match(resampling_unit, '[0-9]{1,9}')
                    then resampling_unit::uinteger
            end::bigint as number
        from {{ examples }}
    ),

    stirred as (
        select {{ keys }}, (xor(number, number >> 16) * 2146121005 + 1013904223) & 4294967295 as number
        from numbered
    ),

    stirred_again as (
        select {{ keys }}, (xor(number, number >> 15) * 1935289751) & 4294967295 as number from stirred
    )

    select
        {{ keys }},
        coalesce(
            (xor(number, number >> 16) & (bucket_count - 1)::bigint)::integer,
            (md5_number(resampling_unit) & (bucket_count - 1)::uhugeint)::integer
        ) as bucket
    from stirred_again
{%- endmacro %}

{% macro coins_per_word() -%}
    50
{%- endmacro %}

{# A bucket's coins for the resamples of one block, as the bits of a number. #}
{% macro coin_word(bucket, block) -%}
    (md5_number({{ bucket }} || ':' || {{ block }}) >> 65)::bigint
{%- endmacro %}

{# The fewest independent units that give an interval. Fewer say too little about their own spread. #}
{% macro fewest_units() -%}
    5
{%- endmacro %}

{# The fewest resamples that give an interval or a test. #}
{% macro fewest_resamples() -%}
    100
{%- endmacro %}

{% macro z_975() -%}
    1.959963984540::double
{%- endmacro %}

{# Wilson's bound for a share of `trials`. `side` is '-' or '+'. #}
{% macro wilson_bound(share, trials, critical, side) -%}
    (
        {{ share }} * {{ trials }} + pow({{ critical }}, 2) / 2
        {{ side }} {{ critical }} * sqrt({{ trials }} * {{ share }} * (1 - {{ share }}) + pow({{ critical }}, 2) / 4)
    ) / ({{ trials }} + pow({{ critical }}, 2))
{%- endmacro %}

{# The same for a model that states a metric's interval itself. Rounding keeps 0% and 100% inside it. #}
{% macro share_bound(successes, trials, side) -%}
    round(abs({{ wilson_bound(ratio(successes, trials), trials, z_975(), side) }}), 12)
{%- endmacro %}

{# A deviation as `exact_sum` can add it, and its square, whatever the metric's scale. #}
{% macro scaled(deviation, scale) -%}
    greatest(-1e6, least(1e6, ({{ deviation }}) / {{ scale }}))
{%- endmacro %}

{# The chance that Student's t is further from 0 than `t`, to about 1% of itself. DuckDB has no `erf`. #}
{% macro two_sided_tail(t, degrees) -%}
    {#- Wallace's approximation turns t into z, and that of Börjesson and Sundberg gives z's tail. #}
    {%- set z -%}
        ((8 * {{ degrees }} + 1) / (8 * {{ degrees }} + 3) * sqrt({{ degrees }} * ln(1 + pow({{ t }}, 2) / {{ degrees }})))
    {%- endset -%}
    least(1, greatest(
        1e-16, sqrt(2 / pi()) * exp(-pow({{ z }}, 2) / 2) / (0.661 * {{ z }} + 0.339 * sqrt(pow({{ z }}, 2) + 5.51))
    ))
{%- endmacro %}
