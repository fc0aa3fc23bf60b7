{#
    The rows of a `_metrics` model. Each mapping goes from a metric's name to its expression:
    `scores` are better when higher, `errors` and `seconds` when lower, and `counts` are neither.

    In place of an expression, a metric may be a mapping of these, which its interval takes into account:
    `value`, the expression; `denominator`, how many items it is a share of; `is_proportion`, whether it counts
    successes among trials, at most one to an example; `most_trials`, a limit on its effective sample size; `noise`,
    what chance alone would make of a true 0; and `no_interval`, the reason where none would be valid.
#}
{% macro _metric_list(scores, errors, counts, seconds) -%}
    [
        {%- for kind, metrics in [('score', scores), ('error', errors), ('count', counts), ('seconds', seconds)] %}
        {%- for name, given in metrics.items() %}
        {%- set metric = given if given is mapping else {'value': given} %}
        {
            'metric': '{{ name }}', 'kind': '{{ kind }}', 'value': ({{ metric['value'] }})::double,
            {%- for field, type in [
                ('denominator', 'double'), ('is_proportion', 'boolean'), ('most_trials', 'double'),
                ('noise', 'double'), ('no_interval', 'varchar')
            ] %} '{{ field }}': ({{ metric.get(field, 'null') }})::{{ type }}{{ ',' if not loop.last }}{% endfor %}
        },
        {%- endfor %}
        {%- endfor %}
    ]
{%- endmacro %}

{# The rows of a `_metrics` model, from a CTE with one row per grain. `where` leaves out metrics that weren't asked for. #}
{% macro metric_rows(relation, scores={}, errors={}, counts={}, seconds={}, n='examples', where='true') -%}
    select
        {{ grain() }},
        {{ n }}::bigint as n,
        unnest({{ _metric_list(scores, errors, counts, seconds) }}, recursive := true)
    from {{ relation }}
    where {{ where }}
{%- endmacro %}

{# The rows of a `_metrics` model, from a CTE of `class_totals`. The whole run's classes become `slice_by = 'class'`. #}
{% macro class_metric_rows(relation, support, scores={}, errors={}, counts={}) -%}
    {%- set classes -%}
        (select * replace ('class' as slice_by, class as slice) from {{ relation }} where slice_by = 'all')
    {%- endset -%}
    {{ metric_rows(classes, scores, errors, dict(counts, support=support), n='(' ~ support ~ ')') }}
{%- endmacro %}

{# Null where undefined. DuckDB's own 0 / 0 is NaN, which passes every `>=` test. #}
{% macro ratio(numerator, denominator) -%}
    (({{ numerator }}) / nullif({{ denominator }}, 0))
{%- endmacro %}

{% macro precision(prefix='') -%}
    {{ ratio(prefix ~ 'tp', prefix ~ 'tp + ' ~ prefix ~ 'fp') }}
{%- endmacro %}

{% macro recall(prefix='') -%}
    {{ ratio(prefix ~ 'tp', prefix ~ 'tp + ' ~ prefix ~ 'fn') }}
{%- endmacro %}

{% macro f1(prefix='') -%}
    {{ ratio('2 * ' ~ prefix ~ 'tp', '2 * ' ~ prefix ~ 'tp + ' ~ prefix ~ 'fp + ' ~ prefix ~ 'fn') }}
{%- endmacro %}

{# A `ratio` as a metric that states its denominator. At 0% and 100%, an interval has only that to go on. #}
{% macro share(numerator, denominator, is_proportion=false) -%}
    {{ return({
        'value': ratio(numerator, denominator), 'denominator': denominator, 'is_proportion': is_proportion
    }) }}
{%- endmacro %}

{# A `share` of examples, each of which is a success or not. It has Wilson's interval. #}
{% macro proportion(successes, trials) -%}
    {{ return(share(successes, trials, is_proportion=true)) }}
{%- endmacro %}

{#
    A mean over classes as a metric, given the examples in the smallest. Resampling can't show a class that is unseen,
    so a gold that ought to have several classes and has one gives 0. At 0% or 100%, the smallest class sizes the interval.
#}
{% macro macro_mean(value, least_support) -%}
    {%- set reason = 'Other examples may have other classes: the gold has only one, or one with fewer than '
        ~ fewest_units() ~ ' examples.' -%}
    {{ return({
        'value': value,
        'denominator': 'if(' ~ value ~ ' in (0, 1), ' ~ least_support ~ ', null)',
        'no_interval': 'if(' ~ least_support ~ ' < ' ~ fewest_units() ~ ", '" ~ reason ~ "', null)"
    }) }}
{%- endmacro %}

{# Precision, recall and F1 as metrics, from the columns `<prefix>tp`, `<prefix>fp` and `<prefix>fn`. #}
{% macro _match_scores(prefix, name_prefix, one_per_example=false) -%}
    {%- set tp, fp, fn = prefix ~ 'tp', prefix ~ 'fp', prefix ~ 'fn' -%}
    {{ return({
        name_prefix ~ 'precision': share(tp, tp ~ ' + ' ~ fp, one_per_example),
        name_prefix ~ 'recall': share(tp, tp ~ ' + ' ~ fn, one_per_example),
        name_prefix ~ 'f1': share(tp, tp ~ ' + (' ~ fp ~ ' + ' ~ fn ~ ') / 2')
    }) }}
{%- endmacro %}

{# The metric rows of precision, recall and F1, and of their counts. #}
{% macro match_metric_rows(relation, prefix='') -%}
    {{ metric_rows(
        relation,
        scores=_match_scores(prefix, prefix),
        counts={prefix ~ 'tp': prefix ~ 'tp', prefix ~ 'fp': prefix ~ 'fp', prefix ~ 'fn': prefix ~ 'fn'}
    ) }}
{%- endmacro %}

{# The same for each class, under names without the prefix. `one_per_example` says that an example has one label. #}
{% macro class_match_metric_rows(relation, prefix='', one_per_example=false) -%}
    {{ class_metric_rows(
        relation,
        support=prefix ~ 'tp + ' ~ prefix ~ 'fn',
        scores=_match_scores(prefix, '', one_per_example),
        counts={'tp': prefix ~ 'tp', 'fp': prefix ~ 'fp', 'fn': prefix ~ 'fn'}
    ) }}
{%- endmacro %}
