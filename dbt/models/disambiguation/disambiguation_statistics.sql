-- Pairs are counted, never listed. Each of the n mentions of a cell (one cluster and one identity) is in a
-- pair with every other mention of its cell, of its cluster and of its identity, and owns half of each.
-- A cell's share goes to its first mention.
with cells as (
    select
        run_id,
        gold.language as corpus,
        gold.identity as entity,
        prediction as cluster_id,
        other_slices,
        min(example_index) as example_index,
        count(*) as mentions
    from {{ source('lake', 'disambiguation') }}
    where gold.identity is not null and (gold.identity != '' or empty_uri = 'literal')
    group by run_id, corpus, entity, cluster_id, other_slices
),

kinds as (
    select
        *,
        entity = '' or contains(entity, '^^') as is_literal
    from cells
),

-- A mention with no prediction is a cluster of its own.
sized as (
    select
        run_id,
        example_index,
        mentions,
        is_literal,
        sum(mentions) over (partition by run_id, corpus, entity) as in_identity,
        if(cluster_id is null, 1, sum(mentions) over (partition by run_id, corpus, cluster_id, entity)) as in_cell,
        if(cluster_id is null, 1, sum(mentions) over in_one_cluster) as in_cluster,
        if(cluster_id is null, 1, sum(mentions * is_literal::int) over in_one_cluster) as literals
    from kinds
    window in_one_cluster as (partition by run_id, corpus, cluster_id)
),

pairs as (
    select
        run_id,
        example_index,
        if(is_literal, 'literals', 'entities') as kind,
        mentions * (in_cell - 1) / 2 as tp,
        mentions * (in_identity - in_cell) / 2 as fn,
        mentions * (in_cluster - in_cell) / 2 as fp,
        mentions * (greatest(if(is_literal, literals, in_cluster - literals), 1) - in_cell) / 2 as fp_within_kind
    from sized
)

{{ statistic_rows('pairs', ['tp', 'fp', 'fn', 'fp_within_kind'], class='kind') }}
