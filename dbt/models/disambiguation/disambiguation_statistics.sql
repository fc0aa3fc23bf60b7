{% set no_link = "('', 'NIL', 'nil', 'Nil', 'None', '--NME--')" %}

-- Pairs are counted, never listed. Each of the n mentions of a cell (one cluster and one identity) is in a
-- pair with every other mention of its cell, of its cluster and of its identity, and owns half of each.
-- A cell's share goes to its first mention in each group of slices. Names are compared by 64-bit hashes.
with mentions as (
    select
        run_id,
        example_index,
        slice_group,
        gold.identity = '' or contains(gold.identity, '^^') as is_literal,
        hash(run_id, gold.language, gold.identity) as entity,
        -- A mention with no prediction, or one that is predicted to be unlinked, is a cluster of its own.
        if(
            prediction is null or (empty_uri = 'unlinked' and prediction in {{ no_link }}),
            hash(run_id, example_index),
            hash(run_id, gold.language, prediction)
        ) as cluster_id
    from {{ source('lake', 'disambiguation') }}
    where gold.identity is not null and (gold.identity not in {{ no_link }} or empty_uri = 'literal')
),

parts as materialized (
    select
        run_id,
        entity,
        cluster_id,
        is_literal,
        min(example_index) as example_index,
        count(*) as size
    from mentions
    group by run_id, entity, cluster_id, is_literal, slice_group
),

identities as (
    select
        entity,
        sum(size)::bigint as in_identity
    from parts
    group by entity
    having in_identity > 1
),

clusters as (
    select
        cluster_id,
        sum(size)::bigint as in_cluster,
        sum(size * is_literal::int)::bigint as literals
    from parts
    group by cluster_id
    having in_cluster > 1
),

cells as (
    select
        entity,
        cluster_id,
        sum(size)::bigint as in_cell
    from parts
    group by entity, cluster_id
    having in_cell > 1
),

-- For one mention of each part, how many others are in its cell, identity, cluster, and cluster and kind.
partners as (
    select
        parts.*,
        coalesce(cells.in_cell, 1) - 1 as by_cell,
        coalesce(identities.in_identity, 1) - 1 as by_identity,
        coalesce(clusters.in_cluster, 1) - 1 as by_cluster,
        coalesce(
            if(parts.is_literal, clusters.literals, clusters.in_cluster - clusters.literals), 1
        ) - 1 as by_kind
    from parts
    left join cells on parts.entity = cells.entity and parts.cluster_id = cells.cluster_id
    left join identities on parts.entity = identities.entity
    left join clusters on parts.cluster_id = clusters.cluster_id
),

pairs as (
    select
        run_id,
        example_index,
        if(is_literal, 'literals', 'entities') as kind,
        size * by_cell / 2 as tp,
        size * (by_identity - by_cell) / 2 as fn,
        size * (by_cluster - by_cell) / 2 as fp,
        size * (by_kind - by_cell) / 2 as fp_within_kind
    from partners
)

select * from ({{ statistic_rows('pairs', ['tp', 'fp', 'fn', 'fp_within_kind'], class='kind') }})
where value > 0
