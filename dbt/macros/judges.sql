{# What `rating` and `preference` share: reading a judge's reply, and checking the judge against people's labels. #}

{#
    The words that state a reply's verdict, in lower case. They are the last in double square brackets, else the
    last that the option `pattern` or `usual_pattern` finds, else the whole reply.

    A form that also stands in one of the judged `responses` may be a quotation, and isn't read. evallake's own judges
    are shown no double brackets, so theirs always count.
#}
{% macro verdict_words(whole_reply, responses, usual_pattern) -%}
    {%- set reply = after_opening_thought(whole_reply) -%}
    {%- set shown = "coalesce(array_to_string(" ~ responses ~ ", chr(10)), '')" -%}
    lower(regexp_replace(
        coalesce(
            [
                found for found in regexp_extract_all({{ reply }}, '\[\[([^\[\]\n]{1,40})\]\]', 1)
                if judge is not null or not contains({{ shown }}, '[[' || found || ']]')
            ][-1],
            {#- A pattern that isn't a literal is compiled again for each row. #}
            case
                {%- for applies, pattern in [('pattern is null', "'" ~ usual_pattern ~ "'"), ('pattern is not null', 'pattern')] %}
                when {{ applies }} and not regexp_matches({{ shown }}, {{ pattern }})
                    then regexp_extract_all({{ reply }}, {{ pattern }}, 1)[-1]
                {%- endfor %}
            end,
            if(
                judge is not null
                and list_contains(
                    [trim({{ after_opening_thought('said') }}, e' \n') for said in {{ responses }}],
                    trim({{ reply }}, e' \n')
                ),
                null,
                {{ reply }}
            )
        ),
        {#- The spaces, quotes, emphasis, single brackets and full stop around it. #}
        '^[\s"*`]*\[?|\]?[\s"*`.,!]*$', '', 'g'
    ))
{%- endmacro %}

{# The number that the words are, or null. It is small enough for its square to be summed. #}
{% macro number_in(words) -%}
    try_cast(replace(
        regexp_extract({{ words }}, '^([-+]?(?:\d{1,6}(?:[.,]\d+)?|\.\d+)(?:e-\d+)?)(?:\s*(?:/|out of)\s*\d+)?$', 1), ',', '.'
    ) as double)
{%- endmacro %}

{#
    The statistics of a mean and its correction, as SQL over the columns `verdict`, `label` and `is_failed`.
    A verdict is null if it is unreadable. Where the judged model failed, it is ours and not the judge's.
#}
{% macro mean_statistics() -%}
    {%- set is_checked = 'verdict is not null and label is not null and not is_failed' -%}
    {{ return({
        'rated': 'verdict is not null',
        'verdicts': 'verdict',
        'verdict_squares': 'verdict * verdict',
        'failed': 'is_failed',
        'failed_verdicts': 'if(is_failed, verdict, 0)',
        'failed_squares': 'if(is_failed, verdict * verdict, 0)',
        'labelled': 'label is not null',
        'checked': is_checked,
        'labels': 'if(' ~ is_checked ~ ', label, 0)',
        'label_squares': 'if(' ~ is_checked ~ ', label * label, 0)',
        'checked_verdicts': 'if(' ~ is_checked ~ ', verdict, 0)',
        'checked_squares': 'if(' ~ is_checked ~ ', verdict * verdict, 0)',
        'products': 'if(' ~ is_checked ~ ', verdict * label, 0)'
    }) }}
{%- endmacro %}

{# Rows of a `_statistics` model, from a mapping of names to SQL. Zeros are left out, as most are. #}
{% macro nonzero_statistic_rows(relation, statistics, prefix='', class='null') -%}
    {%- for name, value in statistics.items() %}
    select
        run_id,
        example_index,
        ({{ class }})::varchar as class,
        '{{ prefix ~ name }}' as statistic,
        ({{ value }})::double as value
    from {{ relation }}
    where ({{ value }})::double != 0
    {{ 'union all' if not loop.last }}
    {%- endfor %}
{%- endmacro %}

{# The rows of `mean_statistics`, and of agreement between `label` and `choice`, which is the verdict as a class. #}
{% macro judged_statistic_rows(relation) -%}
    {%- set is_checked = mean_statistics()['checked'] -%}
    {{ nonzero_statistic_rows(relation, dict(mean_statistics(), agreed=is_checked ~ ' and ' ~ 'choice = label')) }}
    union all
    {{ nonzero_statistic_rows(relation, {'label_count': is_checked}, class='label') }}
    union all
    {{ nonzero_statistic_rows(relation, {'choice_count': is_checked}, class='choice') }}
{%- endmacro %}

{#
    One row per grain: the `totals` of `mean_statistics` and of `others`, Cohen's `kappa`, and the mean that people would
    have given, as `corrected` with its `margin`. That is prediction-powered inference with a tuned `weight` (ppi_py's λ).

    No judge saw the judged model's failures, so they are a stratum of their own, which needs no correction.
#}
{% macro judged_totals(sums, others=[]) -%}
    with totals as (
        {{ totals(sums, mean_statistics().keys() | list + ['agreed'] + others) }}
    ),

    by_chance as (
        select {{ grain() }}, sum(label_count * choice_count) as chance_pairs
        from ({{ class_totals(sums, ['label_count', 'choice_count']) }})
        group by {{ grain() }}
    ),

    means as (
        select
            *,
            bool_or(labelled > 0) over (partition by run_id) as has_labels,
            {{ ratio('agreed * checked - chance_pairs', 'checked * checked - chance_pairs') }} as kappa,
            rated - failed as judged,
            judged - checked as unchecked,
            {{ ratio('labels', 'checked') }} as label_mean,
            {{ ratio('checked_verdicts', 'checked') }} as checked_mean,
            coalesce({{ ratio('verdicts - failed_verdicts - checked_verdicts', 'unchecked') }}, 0) as unchecked_mean
        from totals
        left join by_chance using ({{ grain() }})
    ),

    spreads as (
        select
            *,
            {{ ratio('label_squares', 'checked') }} - pow(label_mean, 2) as label_variance,
            {{ ratio('checked_squares', 'checked') }} - pow(checked_mean, 2) as checked_variance,
            {{ ratio('products', 'checked') }} - label_mean * checked_mean as covariance,
            {{ ratio('verdict_squares - failed_squares - checked_squares', 'unchecked') }} - pow(unchecked_mean, 2)
                as unchecked_variance,
            {{ ratio('verdict_squares - failed_squares - ' ~ ratio('pow(verdicts - failed_verdicts, 2)', 'judged'), 'judged - 1') }}
                as pooled_variance
        from means
    ),

    weighted as (
        select
            *,
            case
                when unchecked = 0 or pooled_variance < 1e-12 then 0
                else least(1, greatest(0, covariance / ((1 + checked / unchecked) * pooled_variance)))
            end as weight,
            label_mean + weight * (unchecked_mean - checked_mean) as estimate,
            (label_variance - 2 * weight * covariance + pow(weight, 2) * checked_variance) / checked
            + coalesce(pow(weight, 2) * unchecked_variance / unchecked, 0) as estimate_variance,
            {{ ratio('judged * estimate + failed_verdicts', 'rated') }} as corrected
        from spreads
    )

    select
        *,
        -- A few labels, or labels that are all alike, would claim a certainty that they don't give.
        case
            when checked >= {{ fewest_units() }} and label_variance > 1e-12
                then {{ z_975() }} / rated * sqrt(greatest(
                    0,
                    pow(judged, 2) * estimate_variance + judged * pow(estimate - corrected, 2)
                    + failed_squares - 2 * corrected * failed_verdicts + failed * pow(corrected, 2)
                ))
        end as margin
    from weighted
{%- endmacro %}

{#
    The corrected mean under this name, with its interval, as scores over `judged_totals`. The interval is for
    independent examples. Under `--group` one from resampling takes its place, and that is what the hints are for.
#}
{% macro corrected_scores(name) -%}
    {%- set reason = 'It rests on fewer than ' ~ fewest_units() ~ ' labels, or on labels that are all alike.' -%}
    {{ return({
        name: {
            'value': 'corrected',
            'denominator': 'checked',
            'no_interval': "if(margin is null, '" ~ reason ~ "', null)"
        },
        name ~ '_ci_low': 'corrected - margin',
        name ~ '_ci_high': 'corrected + margin'
    }) }}
{%- endmacro %}

{# The metrics of both tasks, from `judged_totals`. `name` is the mean's, and `checks` are more scores against labels. #}
{% macro judged_metric_rows(relation, name, checks={}) -%}
    {{ metric_rows(
        relation,
        errors={'unreadable': proportion('examples - rated', 'examples')},
        counts={'support': 'examples', 'unreadable_count': 'examples - rated', 'model_failures': 'failed'}
    ) }}
    union all by name
    {{ metric_rows(
        relation,
        scores=dict(corrected_scores('corrected_' ~ name), agreement=proportion('agreed', 'checked'), kappa='kappa',
            judge_weight='if(checked > 0, weight, null)', **checks),
        counts={'labelled': 'checked'},
        where='has_labels'
    ) }}
{%- endmacro %}

{# An example's entry in `scorers`. One whose verdict is unreadable has no score. #}
{% macro judged_headline() -%}
    {{ return({
        'totals': ['rated', 'verdicts'],
        'score': ratio('verdicts', 'rated'),
        'loss': '-score',
        'loss_name': "'minus the verdict'"
    }) }}
{%- endmacro %}
