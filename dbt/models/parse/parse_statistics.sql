{% set outcomes = ['passed', 'official_passed', 'failed', 'unsupported', 'without_output'] %}

with tests as (
    select * from {{ ref('parse_tests') }}
),

{% for class in ['split', 'type'] %}
    by_{{ class }} as (
        select
            run_id,
            example_index,
            {% for outcome in outcomes %}
                count_if({{ outcome }}) as {{ class }}_{{ outcome }},
            {% endfor %}
            {{ class }}
        from tests
        group by run_id, example_index, {{ class }}
    ),
{% endfor %}

verdicts as (
    select
        run_id,
        example_index,
        test_id,
        passed as test_passed,
        official_passed as test_official_passed,
        repeats as test_repeats,
        repeats_passed as test_repeats_passed
    from tests
)

{% for class in ['split', 'type'] %}
    {% for outcome in outcomes %}
        {{ statistic_rows('by_' ~ class, [class ~ '_' ~ outcome], class) }}
        union all
    {% endfor %}
{% endfor %}
{{ statistic_rows(
    'verdicts', ['test_passed', 'test_official_passed', 'test_repeats', 'test_repeats_passed'], 'test_id'
) }}
union all
select
    run_id,
    example_index,
    test_id as class,
    'test_reason:' || reason as statistic,
    1 as value
from tests
where reason is not null
