{# Fails for each figure that dbt computes otherwise than `evallake` did when it stored the run's scores. #}
{% test equals_the_stored_scores(model) %}
    select built.run_id, built.slice_by, built.slice, built.metric, built.value, stored.value as stored_value
    from {{ model }} as built
    left join {{ source('lake', 'stored_metrics') }} as stored using (run_id, slice_by, slice, metric)
    where
        -- Under `--group`, an interval from resampling may have taken the place of the model's own.
        stored.kind is distinct from 'bootstrap'
        and (
            stored.n is distinct from built.n
            or (
                stored.value is distinct from built.value
                and coalesce(abs(stored.value - built.value) > 1e-9 * greatest(abs(built.value), 1), true)
            )
        )
{% endtest %}

{% test unique_together(model, columns) %}
    select {{ columns | join(', ') }} from {{ model }} group by all having count(*) > 1
{% endtest %}

{% test holds(model, condition) %}
    select * from {{ model }} where not ({{ condition }})
{% endtest %}

{% test has_a_row_for_each_example(model) %}
    select runs.run_id, runs.example_count, counted.row_count
    from {{ ref('runs') }} as runs
    inner join (select run_id, count(*) as row_count from {{ model }} group by run_id) as counted using (run_id)
    where runs.example_count * runs.repeats != counted.row_count
{% endtest %}

{# Fails unless `is_correct` averages to the accuracy, in the tasks with one label an example. That of `pos` is over tokens. #}
{% test averages_to_the_accuracy(model) %}
    select metrics.run_id, metrics.value, averaged.accuracy
    from {{ ref('metrics') }} as metrics
    inner join (select run_id, avg(is_correct::int) as accuracy from {{ model }} group by run_id) as averaged
        using (run_id)
    where
        metrics.slice_by = 'all'
        and metrics.metric = 'accuracy'
        and metrics.task != 'imported'
        and abs(metrics.value - averaged.accuracy) > 1e-9
{% endtest %}
