{{ config(materialized='ephemeral') }}

-- The prediction comes first in `texts`, so that one expression tokenises it and the references.
select
    run_id,
    example_index,
    tokenize,
    chrf,
    chrfpp,
    list_transform(
        list_prepend(coalesce(prediction, ''), gold),
        lambda line: case when lowercase then {{ python_lower('line') }} else line end
    ) as texts
from {{ source('lake', 'translation') }}
