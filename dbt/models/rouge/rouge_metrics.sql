{% set kinds = ['rouge1', 'rouge2', 'rougeL', 'rougeLsum'] %}

{#- Each statistic is a score of one summary, and the metric of the same name is its mean. #}
{% set means = {} %}
{% for kind in kinds %}
    {% for name in [kind, kind ~ '_precision', kind ~ '_recall'] %}
        {% do means.update({name: share(name, 'examples')}) %}
    {% endfor %}
{% endfor %}

with totals as (
    {{ totals(ref('rouge_sums'), means | list) }}
),

all_means as (
    {{ metric_rows('totals', scores=means, counts={'support': 'examples'}) }}
)

-- rougeLsum is there only in the runs that asked for it.
select all_means.*
from all_means
where
    not starts_with(all_means.metric, 'rougeLsum')
    or all_means.run_id in (
        select sums.run_id from {{ ref('rouge_sums') }} as sums
        where sums.statistic = 'rougeLsum'
    )
