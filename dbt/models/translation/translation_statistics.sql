select run_id, example_index, null::varchar as class, statistic, value::double as value
from {{ ref('translation_bleu') }}
union all
select run_id, example_index, class, statistic, value::double as value
from {{ ref('translation_chrf') }}
