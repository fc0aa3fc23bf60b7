{{ config(materialized='ephemeral') }}

{% set columns = 'run_id, example_index, tokenize, chrf, chrfpp' %}
{% set texts = "list_prepend(coalesce(prediction, ''), gold)" %}

-- The prediction comes first in `texts`, so that one expression tokenises it and the references.
select
    {{ columns }},
    {{ texts }} as texts
from {{ source('lake', 'translation') }}
where not lowercase
union all
select
    {{ columns }},
    list_transform({{ texts }}, lambda line: {{ python_lower('line') }}) as texts
from {{ source('lake', 'translation') }}
where lowercase
