{% set orders = [1, 2, 3, 4] %}
{# An example is right when it has no miss and no false alarm under its headline's criterion. #}
{% set matching = "('ner', 'wordsegmentation', 'relation_extraction', 'redaction', 'entity_extraction')" %}

with scores as (
    select
        example_scores.*,
        runs.scorer,
        -- The headlines of these two count spans under a prefix.
        case runs.scorer when 'redaction' then 'coverage_' when 'entity_extraction' then 'exact_' else '' end
            as criterion
    from {{ ref('example_scores') }} as example_scores
    inner join {{ source('lake', 'runs') }} as runs on example_scores.run_id = runs.run_id
),

totals as (
    select
        run_id,
        example_index,
        {% for name in ['tp', 'fp', 'fn'] %}
            coalesce(sum(value) filter (statistic = criterion || '{{ name }}'), 0) as {{ name }},
        {% endfor %}
        {% for name in [
            'exact_match', 'f1', 'rougeL', 'word_edits', 'reference_words', 'reference_tokens', 'las_correct',
            'gold_words', 'predicted_words', 'brier', 'type_failed', 'type_passed'
        ] %}
            {{ total_of([name]) }} as {{ name }},
        {% endfor %}
        {% for n in orders %}
            {{ total_of(['matches_' ~ n]) }} as matches_{{ n }},
            {{ total_of(['predicted_' ~ n]) }} as predicted_{{ n }},
        {% endfor %}
        any_value(class) filter (statistic in ('tp', 'fn') and value > 0) as gold_class,
        any_value(class) filter (statistic in ('tp', 'fp') and value > 0) as predicted_class
    from scores
    where scorer != 'imported'
    group by run_id, example_index
),

-- A PDF's pass rate is the mean over its splits, as the run's is.
pass_rates as (
    select
        run_id,
        example_index,
        avg(rate order by class) as pass_rate
    from (
        select
            run_id,
            example_index,
            class,
            {{ ratio(total_of(['split_passed']), total_of(['split_passed', 'split_failed'])) }} as rate
        from scores
        where scorer = 'parse' and starts_with(statistic, 'split_')
        group by run_id, example_index, class
    )
    group by run_id, example_index
),

-- The class of an imported figure holds its aggregation, its kind and whether it is the headline.
logged as (
    select
        run_id,
        example_index,
        split_part(any_value(class), ' ', 1) as aggregation,
        split_part(any_value(class), ' ', 2) = 'error' as is_error,
        {{ ratio(total_of(['weighted_score']), total_of(['weight'])) }} as mean,
        case
            when aggregation = 'bits_per_byte' then -mean / ln(2)
            when contains(aggregation, 'perplexity') then exp(least(-mean, 700))
            else coalesce(mean, if(is_error, null, 0))
        end as logged_score
    from scores
    where scorer = 'imported' and split_part(class, ' ', 3) = 'true'
    group by run_id, example_index
),

-- Start from the examples: one with nothing to find, in which nothing was found, may have no statistic.
examples as (
    select
        predictions.run_id,
        predictions.example_index,
        predictions.example_id,
        predictions.has_prediction,
        runs.scorer,
        coalesce(totals.tp, 0) as tp,
        coalesce(totals.fp, 0) as fp,
        coalesce(totals.fn, 0) as fn,
        totals.* exclude (run_id, example_index, tp, fp, fn),  -- noqa: RF02
        pass_rates.pass_rate,
        logged.* exclude (run_id, example_index)  -- noqa: RF02
    from {{ source('lake', 'predictions') }} as predictions
    inner join {{ source('lake', 'runs') }} as runs on predictions.run_id = runs.run_id
    {% for name in ['totals', 'pass_rates', 'logged'] %}
        left join {{ name }}
            on predictions.run_id = {{ name }}.run_id and predictions.example_index = {{ name }}.example_index
    {% endfor %}
),

judged as (
    select
        *,
        case
            when scorer in {{ one_label_scorers() }} then {{ ratio('tp', 'tp + fn') }}
            when scorer in {{ matching }} then coalesce({{ f1() }}, 1)
            when scorer = 'pos' then coalesce({{ word_f1('tp', 'tp + fn', 'predicted_words') }}, 1)
            when scorer = 'dependencyparsing'
                then coalesce({{ word_f1('las_correct', 'gold_words', 'predicted_words') }}, 1)
            when scorer = 'answers' then f1
            when scorer = 'rouge' then coalesce(rougel, 0)
            when scorer = 'translation' then bleu
            when scorer = 'edits' then coalesce({{ error_rate('word_edits', 'reference_words') }}, 0)
            when scorer = 'parse' then pass_rate
            when scorer = 'imported' then logged_score
        end as score
    from ({{ with_bleu('examples') }})
)

select
    run_id,
    example_index,
    example_id,
    score,
    scorer = 'edits' or coalesce(is_error, false) as is_lower_better,
    case
        when scorer in {{ one_label_scorers() }} then score = 1
        when scorer in {{ matching }} or scorer in ('dependencyparsing', 'parse')
            then has_prediction and score = 1
        when scorer = 'answers' then exact_match = 1
        when scorer = 'edits' then has_prediction and score = 0
        when scorer = 'imported' and not is_error and score in (0, 1) then score = 1
    end as is_correct,
    case
        -- The more confident a wrong decision, the worse.
        when scorer in {{ one_label_scorers() }} then coalesce(fn * (1 + brier), 0)
        when scorer in {{ matching }} or scorer in ('pos', 'disambiguation') then fp + fn
        when scorer = 'dependencyparsing' then gold_words - las_correct
        when scorer in ('answers', 'rouge') then 1 - score
        -- A reference of r tokens has about 4r - 6 n-grams, so an output gains nothing by being short.
        when scorer = 'translation'
            then
                1 - (matches_1 + matches_2 + matches_3 + matches_4)
                / greatest(predicted_1 + predicted_2 + predicted_3 + predicted_4, 4 * reference_tokens - 6, 1)
        when scorer = 'edits' then word_edits
        when scorer = 'parse' then type_failed
        when scorer = 'imported' then if(is_error, score, 1 - score)
    end as loss,
    case
        when scorer in {{ one_label_scorers() }} then null
        when scorer in {{ matching }} or scorer in ('pos', 'disambiguation') then 'misses and false alarms'
        when scorer = 'dependencyparsing' then 'words with a wrong arc'
        when scorer = 'answers' then '1 − f1'
        when scorer = 'rouge' then '1 − rougeL'
        when scorer = 'translation' then 'share of n-grams unmatched'
        when scorer = 'edits' then 'word edits'
        when scorer = 'parse' then 'failed tests'
        when scorer = 'imported' then if(is_error, 'score', '1 − score')
    end as loss_name,
    if(scorer in {{ one_label_scorers() }}, gold_class, null) as gold_class,
    if(scorer in {{ one_label_scorers() }}, predicted_class, null) as predicted_class
from judged
