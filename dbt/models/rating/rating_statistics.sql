{# A second rating or a fraction, as in "7 or 8" and "7 1/2", is taken along and spoils it. #}
{% set usual_pattern = '(?i)(?:\\b(?:rating|score|grade|verdict)["*\\s]*[:=]|\\[result\\])'
    ~ '["*\\s]*\\[?([-+]?\\w(?:[\\w./-]|,\\d)*(?: (?:or|to) \\d| \\d/\\d)?)' %}

with replies as (
    select
        run_id,
        example_index,
        gold as label,
        label_map,
        lowest,
        highest,
        coalesce(columns ->> 'response_failure', '') != '' as is_failed,
        {{ verdict_words('prediction', "[columns ->> 'response']", usual_pattern) }} as words  -- noqa: PRS
    from {{ source('lake', 'rating') }}
),

numbers as (
    select
        *,
        case
            when label_map[words] is not null then label_map[words]::double
            when words in ('yes', 'true', 'correct', 'pass') then 1
            when words in ('no', 'false', 'incorrect', 'fail') then 0
            else {{ number_in('words') }}
        end as number
    from replies
),

verdicts as (
    select
        run_id,
        example_index,
        label,
        is_failed,
        case
            when is_failed then coalesce(lowest, 0)
            when number between coalesce(lowest, number) and coalesce(highest, number) then number
        end as verdict,
        verdict as choice
    from numbers
)

{{ judged_statistic_rows('verdicts') }}
