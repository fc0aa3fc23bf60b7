{#
    From statistics per example to sums per slice. Every scorer goes through these macros, so whatever
    is done to the sums (slicing, resampling) is written once.
#}

{# The columns that name one group of examples, for which each metric has one value. #}
{% macro grain() -%}
    run_id, slice_by, slice
{%- endmacro %}

{#
    Sums are kept in fixed point. Whole numbers add up exactly in any order, so neither threads nor
    chunks can move a figure's last digit.
#}
{% macro fixed_point_unit() -%}
    1152921504606846976::double
{%- endmacro %}

{# A sum in fixed point. Whole parts and fractions are added apart, because casting each value to a hugeint is slow. #}
{% macro fixed_point_sum(value) -%}
    (
        sum(trunc({{ value }})::bigint) * ({{ fixed_point_unit() }})::hugeint
        + sum(((({{ value }}) - trunc({{ value }})) * {{ fixed_point_unit() }})::bigint)
    )
{%- endmacro %}

{# A sum of fractions that is the same in any order. #}
{% macro exact_sum(value) -%}
    ({{ fixed_point_sum(value) }}::double / {{ fixed_point_unit() }})
{%- endmacro %}

{# Turns a CTE with one column per statistic into the rows of a `_statistics` model. #}
{% macro statistic_rows(relation, statistics, class='null') -%}
    {%- for statistic in statistics %}
    select
        run_id,
        example_index,
        {{ class }}::varchar as class,
        '{{ statistic }}' as statistic,
        {{ statistic }}::double as value
    from {{ relation }}
    {{ 'union all' if not loop.last }}
    {%- endfor %}
{%- endmacro %}

{# The slices of each `slice_group` of a source. #}
{% macro group_slices(examples) -%}
    select
        run_id,
        slice_group,
        unnest(map_keys(group_slices)) as slice_by,
        coalesce(unnest(map_values(group_slices)), '') as slice
    from {{ examples }}
    where group_slices is not null
{%- endmacro %}

{#
    The whole body of a `_sums` model. It adds the statistic `examples`. Where intervals are wanted, the
    source has a `bucket_count`, and the sums are kept apart for each bucket so that they can be resampled.
    The statistics in `sampled` also keep their values, in no order, as the list `samples`: for ranks and quantiles.

    Finding each statistic's example takes longer than scoring a label does. So a model may instead carry the
    `slice_group` and `bucket` of `with_buckets`, and name in `one_per_example` statistics that add up to 1 for each.
#}
{% macro sum_by_slice(statistics, examples, sampled=[], one_per_example=[]) -%}
    {%- set samples = ', samples' if sampled %}
    {%- set names = "('" ~ sampled | join("', '") ~ "')" %}
    {%- set listed = ', list(value) filter (statistic in ' ~ names ~ ') as samples' if sampled %}
    {%- if one_per_example %}
    with statistic_sums as (
        select run_id, slice_group, bucket, class, statistic, {{ fixed_point_sum('value') }} as total{{ listed }}
        from {{ statistics }}
        group by run_id, slice_group, bucket, class, statistic
    ),

    group_sums as (
        select * from statistic_sums
        union all by name
        select run_id, slice_group, bucket, 'examples' as statistic, sum(total) as total
        from statistic_sums
        where statistic in ('{{ one_per_example | join("', '") }}')
        group by run_id, slice_group, bucket
    ),
    {%- else %}
    with memberships as (
        select run_id, example_index, slice_group, bucket
        from ({{ with_buckets(examples) }})
        where slice_group is not null or bucket_count is not null
    ),

    group_sums as (
        select run_id, slice_group, bucket, class, statistic, {{ fixed_point_sum('value') }} as total{{ listed }}
        from (select run_id, example_index, class, statistic, value from {{ statistics }}) as scores
        left join memberships using (run_id, example_index)
        group by run_id, slice_group, bucket, class, statistic
        union all
        select run_id, slice_group, bucket, null, 'examples', count(*) * ({{ fixed_point_unit() }})::hugeint{{ ', null' if sampled }}
        from (
            select run_id, slice_group, bucket from memberships
            union all
            select run_id, null, null from {{ examples }} where slice_group is null and bucket_count is null
        )
        group by run_id, slice_group, bucket
    ),
    {%- endif %}

    group_slices as (
        {{ group_slices(examples) }}
    ),

    sliced as (
        select run_id, 'all' as slice_by, 'all' as slice, bucket, class, statistic, total{{ samples }} from group_sums
        union all
        select run_id, slice_by, slice, bucket, class, statistic, total{{ samples }}
        from group_sums
        inner join group_slices using (run_id, slice_group)
    )

    select {{ grain() }}, bucket, class, statistic, sum(total) as fixed_point_total
    {{- ', flatten(list(samples) filter (samples is not null)) as samples' if sampled }}
    from sliced
    group by {{ grain() }}, bucket, class, statistic
{%- endmacro %}

{# The sums that have `samples`. A resample's sums have none, so metrics made from them get no interval. #}
{% macro sampled_sums(sums) -%}
    select * from (select * from {{ sums }} union all by name select null::double[] as samples where false)
    where samples is not null
{%- endmacro %}

{# An aggregate over `sampled_sums`: all the values of one statistic. #}
{% macro samples_of(statistic) -%}
    coalesce(flatten(list(samples) filter (statistic = '{{ statistic }}')), [])
{%- endmacro %}

{% macro _total_columns(statistics) -%}
    {%- for statistic in statistics %}
        coalesce(sum(fixed_point_total) filter (statistic = '{{ statistic }}'), 0)::double
        / {{ fixed_point_unit() }} as "{{ statistic }}"{{ ',' if not loop.last }}
    {%- endfor %}
{%- endmacro %}

{# One row per grain: `examples`, and each statistic summed over all classes. An absent one is 0. #}
{% macro totals(sums, statistics) -%}
    select {{ grain() }}, {{ _total_columns(['examples'] + statistics) }}
    from {{ sums }}
    group by {{ grain() }}
{%- endmacro %}

{# One row per grain and class that has any of the statistics. #}
{% macro class_totals(sums, statistics) -%}
    select {{ grain() }}, class, {{ _total_columns(statistics) }}
    from {{ sums }}
    where class is not null and statistic in ('{{ statistics | join("', '") }}')
    group by {{ grain() }}, class
{%- endmacro %}
