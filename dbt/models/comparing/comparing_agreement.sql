-- A failed or invalid answer has no label, so it agrees with no other.
with answers as (
    select
        run_id,
        example_id,
        bool_or(statistic = 'correct') as is_correct,
        max(class) filter (statistic in ('tp', 'fp')) as predicted_label
    from {{ ref('example_scores') }}
    group by run_id, example_id
    having bool_or(statistic in ('correct', 'wrong', 'skipped'))
)

select
    count(*) as pairs,
    count(*) filter (candidate.is_correct and baseline.is_correct) as both_correct,
    count(*) filter (candidate.is_correct and not baseline.is_correct) as run_only_correct,
    count(*) filter (not candidate.is_correct and baseline.is_correct) as reference_only_correct,
    count(*) filter (not candidate.is_correct and not baseline.is_correct) as both_wrong,
    count(*) filter (candidate.predicted_label = baseline.predicted_label) as equal_labels
from answers as candidate
inner join answers as baseline on candidate.example_id = baseline.example_id
where candidate.run_id = getvariable('candidate') and baseline.run_id = getvariable('baseline')
