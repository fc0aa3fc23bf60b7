{# Entities from lists of prefixed tags. `sequences` has `run_id, example_index, is_gold, scheme, tags`. #}

{# `label_map` renames whole tags, or else the types after their prefixes. A type renamed to O is dropped. #}
{% macro renamed_tags(tags) -%}
    case
        when cardinality(label_map) = 0 then {{ tags }}
        else list_transform({{ tags }}, lambda tag: coalesce(
            label_map[tag],
            case when label_map[tag[3:]] = 'O' then 'O' else tag[1:2] || label_map[tag[3:]] end,
            tag
        ))
    end
{%- endmacro %}

{# Whether the tag `later` goes on with the entity of the tag just before it. Null if either is absent. #}
{% macro _continues(earlier, later) -%}
    (
        ascii({{ later }}) in (ascii('I'), ascii('M'), ascii('E'), ascii('L'))
        and ascii({{ earlier }}) in (ascii('B'), ascii('I'), ascii('M'))
        and {{ later }}[3:] = {{ earlier }}[3:]
    )
{%- endmacro %}

{#
    One row per entity, with the 1-based, inclusive `first` and `last`. Every tag but O belongs to one.
    A `scheme` keeps only those that are well formed in it, as seqeval's strict mode does.
#}
{% macro entity_rows(sequences) -%}
    with inside as (
        select *, list_filter(generate_series(1, len(tags)), lambda i: tags[i] != 'O') as positions
        from {{ sequences }}
    ),

    linked as (
        select
            *,
            list_transform(positions, lambda i: coalesce({{ _continues('tags[i - 1]', 'tags[i]') }}, false)) as links
        from inside
        where len(positions) > 0
    ),

    chunks as (
        select
            * exclude (positions, links),
            unnest(list_filter(positions, lambda i, k: not links[k])) as first,
            unnest(list_filter(positions, lambda i, k: links[k + 1] is not true)) as last
        from linked
    ),

    described as (
        select
            *,
            tags[first][3:] as type,
            tags[first][1] as opener,
            tags[last][1] as closer,
            coalesce(tags[first - 1] != 'O' and tags[first - 1][3:] = type, false) as follows_same_type,
            coalesce(tags[last + 1] != 'O' and tags[last + 1][3:] = type, false) as precedes_same_type,
            -- In IOB1, a B that separates nothing opens nothing, but the I after it does.
            first + (scheme is not distinct from 'IOB1' and opener = 'B' and not follows_same_type)::int as opening
        from chunks
    )

    select run_id, example_index, is_gold, opening as first, last, coalesce(nullif(type, ''), '_') as type
    from described
    where
        case
            when scheme is null then true
            when scheme = 'IOB2' then opener = 'B'
            when scheme = 'IOE2' then closer = 'E'
            when scheme = 'IOB1'
                then opening <= last and (closer = 'I' or precedes_same_type or tags[last + 1][1] is distinct from 'B')
            when scheme = 'IOE1' then (opener = 'I' or follows_same_type) and (closer = 'I' or precedes_same_type)
            else opener in ('S', 'U') or (opener = 'B' and closer in ('E', 'L'))
        end
{%- endmacro %}

{#
    The same as seqeval's default mode finds them in any strings: a tag's first character is its prefix,
    only B, I, E, S, O and "." mean anything, and an entity runs from the latest start to each end.
#}
{% macro seqeval_entity_rows(sequences) -%}
    with pairs as (
        select
            run_id,
            example_index,
            is_gold,
            unnest(generate_series(1, len(tags) + 1)) as position,
            unnest(list_prepend('O', tags)) as earlier,
            unnest(list_append(tags, 'O')) as later
        from {{ sequences }}
        where tags is not null
    ),

    parsed as (
        select
            *,
            {%- for tag in ['earlier', 'later'] %}
            {{ tag }}[1] as {{ tag }}_prefix,
            coalesce(nullif({{ tag }}[2 + instr({{ tag }}[2:], '-'):], ''), '_') as {{ tag }}_type,
            {%- endfor %}
            earlier_prefix in ('E', 'S')
            or (earlier_prefix in ('B', 'I') and later_prefix in ('B', 'S', 'O'))
            or (earlier_prefix not in ('O', '.') and earlier_type != later_type) as is_end,
            later_prefix in ('B', 'S')
            or (earlier_prefix in ('E', 'S', 'O') and later_prefix in ('E', 'I'))
            or (later_prefix not in ('O', '.') and earlier_type != later_type) as is_start
        from pairs
        where earlier != 'O' or later != 'O'
    )

    select
        run_id,
        example_index,
        is_gold,
        coalesce(max(case when is_start then position end) over (
            partition by run_id, example_index, is_gold order by position
            rows between unbounded preceding and 1 preceding
        ), 0) as first,
        position - 1 as last,
        earlier_type as type
    from parsed
    where is_start or is_end
    qualify is_end
{%- endmacro %}
