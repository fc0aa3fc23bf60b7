with
{% for side in ['baseline', 'candidate'] %}
    {{ side }} as (
        select
            example_id,
            if(getvariable('input_is_path'), null, len(input)) as input_length,
            -- A run may be sliced by something that its reader derived, such as the type of a question.
            map_concat(coalesce(slices, map()), coalesce(columns, map())) as gold_columns
        from {{ source('lake', 'predictions') }}
        where run_id = getvariable('{{ side }}') and coalesce(sample, 0) = 0
    ),
{% endfor %}

entries as materialized (
    select
        baseline.example_id,
        baseline.input_length,
        baseline.gold_columns,
        list_filter(
            map_keys(baseline.gold_columns),
            lambda k: baseline.gold_columns[k] is distinct from candidate.gold_columns[k]  -- noqa: RF02
        ) as differing
    from baseline
    inner join candidate on baseline.example_id = candidate.example_id
),

examples as materialized (
    select
        paired.*,
        entries.input_length,
        entries.gold_columns,
        coalesce(example_units.unit, paired.example_id) as unit,
        if(paired.is_lower_better, -1, 1) * (paired.candidate - paired.baseline) as gain
    from {{ source('comparing', 'paired_examples') }} as paired
    inner join entries on paired.example_id = entries.example_id
    left join {{ source('comparing', 'example_units') }} as example_units
        on paired.example_id = example_units.example_id
),

{% set carried = '0 as comparison, unit, baseline, candidate, gain' %}

in_columns as (
    select
        {{ carried }},
        'column' as origin,
        unnest(map_keys(gold_columns)) as slice_by,
        coalesce(unnest(map_values(gold_columns)), '') as value
    from examples
)

-- A column that differs between the runs, such as a confidence, is a model's and not the gold's.
select * from in_columns
where slice_by not in (select unnest(entries.differing) from entries)
{% for origin, value in [('class', 'gold_class'), ('input length', 'input_length')] %}
    union all
    select
        {{ carried }},
        '{{ origin }}' as origin,
        '{{ origin }}' as slice_by,
        {{ value }}::varchar as value
    from examples
    where {{ value }} is not null
{% endfor %}
