{#
    The temperature refit and the flip rate of typed decisions. Each depends on other examples of the run,
    so a run that asks for them is scored in one piece.
#}

{# Logits less their largest. Log probabilities stand in for missing ones, and differ only by a scale. #}
{% macro logit_margins() -%}
    case
        when not (diagnostics and is_scored) then null
        when
            len(logits) = len(probabilities) and list_count(logits) = len(logits)
            and isfinite(list_sum(logits))
            then list_transform(logits, lambda logit: greatest(logit - top_logit, -1e6))
        else list_transform(probabilities, lambda p: ln(greatest(p, 1e-12) / confidence))
    end
{%- endmacro %}

{# One of 160 temperatures, spaced geometrically from 0.2 to 10. `step` is from 0. #}
{% macro grid_temperature(step) -%}
    (0.2::double * pow(50::double, ({{ step }}) / 159))
{%- endmacro %}

{# The divisor of a softmax over `margins`, whose largest term is 1. #}
{% macro softmax_total(temperature) -%}
    list_sum(list_transform(margins, lambda margin: exp(margin / {{ temperature }})))
{%- endmacro %}

{#
    The best temperature of each bucket that has 25 rows to fit on. The loss is convex in 1 / T, so along
    the grid it falls and then rises. Halving finds the first step that the next doesn't beat, with a tenth
    of the work of trying each.
#}
{% macro fitted_temperatures(fitting) -%}
    with recursive search as (
        select fit_group, 0 as low, 159 as high from {{ fitting }}
        group by fit_group
        having count(*) >= 25
        union all
        select
            fit_group,
            case when gain > 0 then middle + 1 else low end as low,
            case when gain > 0 then high else middle end as high
        from (
            select
                fit_group,
                low,
                high,
                middle,
                {{ fixed_point_sum('gain') }} as gain
            from (
                select
                    *,
                    ln({{ softmax_total('here') }}) - ln({{ softmax_total('above') }})
                    + margins[gold_place] * (1 / above - 1 / here) as gain
                from (
                    select
                        *,
                        (low + high) // 2 as middle,
                        {{ grid_temperature('middle') }} as here,
                        {{ grid_temperature('middle + 1') }} as above
                    from search
                    where low < high
                )
                inner join {{ fitting }} using (fit_group)
            )
            group by fit_group, low, high, middle
        )
    )

    select fit_group, round({{ grid_temperature('low') }}, 4) as temperature from search
    where low = high
{%- endmacro %}

{# Statistics of the second half of each suite's valid answers, as they were given and under the refit. #}
{% macro refit_statistics(measured, examples) -%}
    with suites as (
        select run_id, slice_group, group_slices['suite'] as suite from {{ examples }}
        where diagnostics and group_slices is not null
    ),

    halves as materialized (
        select
            run_id,
            example_index,
            bins,
            edges,
            margins,
            gold_place,
            predicted_place,
            confidence,
            nll,
            brier,
            coalesce(suite || '/', '') || question_type || ':' || case
                when len(margins) <= 2 then '2'
                when len(margins) <= 5 then '3-5'
                when len(margins) <= 10 then '6-10'
                else '11+'
            end as bucket,
            run_id || '/' || bucket as fit_group,
            count(*) over (partition by run_id, suite) as answered,
            row_number() over (partition by run_id, suite order by example_index) as turn,
            turn <= answered // 2 as is_fitted
        from {{ measured }}
        left join suites using (run_id, slice_group)
        where diagnostics and margins is not null and not {{ is_shuffled_repeat("coalesce(suite, '')") }}
        qualify answered >= 60
    ),

    fitting as materialized (
        select fit_group, margins, gold_place from halves
        where is_fitted
    ),

    tempered as (
        select
            *,
            case when not is_fitted then 1 / {{ softmax_total('temperature') }} end as new_confidence,
            coalesce(new_confidence, confidence) as refit_confidence,
            -- Rounded probabilities may tie where logits don't.
            case
                when temperature is null or margins[predicted_place] = 0 then predicted_place
                else list_position(margins, 0)
            end as refit_place
        from halves
        left join ({{ fitted_temperatures('fitting') }}) using (fit_group)
    ),

    {%- set share = 'exp(margins[gold_place] / temperature) * new_confidence' %}
    {%- set miss = '(exp(p / temperature) * new_confidence - (place = gold_place)::int)' %}
    {%- set misses = over_candidates(miss ~ ' ^ 2', 'new_confidence > 0', 'margins') %}
    {#- The statistic, its class, its value, and whether it is of the fitted half. #}
    {%- set statistics = [
        ('fitted', 'bucket', '1', true),
        ('temperature', 'bucket', 'temperature', true),
        ('shipped_nll', 'null', 'nll', false),
        ('shipped_brier', 'null', 'brier', false),
        ('shipped_size', 'shipped_bin', '1', false),
        ('shipped_right', 'shipped_bin', 'predicted_place = gold_place', false),
        ('shipped_confidence', 'shipped_bin', 'confidence', false),
        ('refit_nll', 'null', 'if(temperature is null, nll, ' ~ log_loss(share) ~ ')', false),
        ('refit_brier', 'null', 'coalesce(' ~ misses ~ ', brier)', false),
        ('refit_size', 'refit_bin', '1', false),
        ('refit_right', 'refit_bin', 'refit_place = gold_place', false),
        ('refit_confidence', 'refit_bin', 'refit_confidence', false),
    ] %}

    binned as (
        select
            *,
            {{ confidence_bin('confidence') }} as shipped_bin,
            {{ confidence_bin('refit_confidence') }} as refit_bin
        from tempered
    ),

    listed as (
        {%- for half, statistics_of_half in statistics | groupby(3) %}
        select
            run_id,
            example_index,
            unnest([{% for each in statistics_of_half %}{{ each[1] }}::varchar, {% endfor %}]) as class,
            unnest([{% for each in statistics_of_half %}'{{ each[0] }}', {% endfor %}]) as statistic,
            unnest([{% for each in statistics_of_half %}({{ each[2] }})::double, {% endfor %}]) as value
        from binned
        where is_fitted = {{ half }}
        {{ 'union all' if not loop.last }}
        {%- endfor %}
    )

    select run_id, example_index, class, statistic, value from listed
    where value is not null
{%- endmacro %}

{# Whether each shuffled repeat got another predicted label than the decision that it repeats. #}
{% macro flip_statistics(measured) -%}
    select
        shuffled.run_id,
        shuffled.example_index,
        null::varchar as class,
        if(shuffled.predicted_label = original.predicted_label, 'unflipped', 'flipped') as statistic,
        1::double as value
    from {{ measured }} as shuffled
    inner join {{ measured }} as original
        on shuffled.run_id = original.run_id and original.example_id = {{ repeated_id('shuffled.example_id') }}
    where
        shuffled.diagnostics and {{ is_shuffled_repeat('shuffled.example_id') }} and shuffled.is_valid
        and original.diagnostics and original.is_valid
{%- endmacro %}

{#
    Plain means over the slices of `suite`, for each set that has several: those with one prefix
    before a slash, those that differ only in a language at their end, and Laya's `reported_set`.
#}
{% macro suite_sets(figures) -%}
    with parsed as (
        select
            *,
            unnest(regexp_extract(slice, '^(.+)[./]([a-z]{2}(?:-[A-Z]{2})?)$', ['stem', 'ending']))
        from {{ figures }}
        where slice_by = 'suite' and not (under_laya_rules > 0 and {{ is_shuffled_repeat('slice') }})
    ),

    named as (
        select
            *,
            unnest(list_distinct([
                nullif(regexp_extract(slice, '^(.+?)/', 1), ''),
                nullif(stem, ''),
                case when under_laya_rules > 0 then {{ reported_set('slice') }} end
            ])) as suite_set
        from parsed
    ),

    members as (
        select
            * replace ('suite_set' as slice_by, suite_set as slice),
            slice as suite,
            case when suite_set = stem then ending end as language
        from named
    )

    select
        {{ grain() }},
        sum(examples) as examples,
        count(*) as parts,
        count(n_heldout) as refit_parts,
        count(language) as languages,
        count(*) filter (accuracy > 0.15::double) as languages_above,
        max(accuracy) filter (language = 'en') as english_accuracy,
        avg(accuracy order by suite) filter (language != 'en') as other_languages_accuracy,
        {%- for metric in ['accuracy', 'ece', 'ece_shipped', 'ece_refit', 'nll_shipped', 'nll_refit'] %}
        avg({{ metric }} order by suite) as mean_{{ metric }},
        {%- endfor %}
    from members
    group by {{ grain() }}
    having count(*) > 1
{%- endmacro %}
