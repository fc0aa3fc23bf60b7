{#
    Entities from lists of prefixed tags: one row for each, with `is_gold`, its `type`, and its `first` and
    `last` token. Each macro serves one `mode` and reads the source anew, so that the planner drops the others.
#}

{% macro _tag_sequences(examples, mode) -%}
    (
        select run_id, example_index, scheme, true as is_gold, gold as tags
        from {{ examples }}
        where mode = '{{ mode }}'
        union all
        select run_id, example_index, scheme, false, prediction
        from {{ examples }}
        where mode = '{{ mode }}'
    )
{%- endmacro %}

{# Whether the tag `later`, which isn't O, goes on with the entity of the tag before it. #}
{% macro _continues(earlier, later) -%}
    case
        when ascii({{ later }}) in (ascii('B'), ascii('S'), ascii('U')) then false
        when ascii({{ earlier }}) in (ascii('B'), ascii('I'), ascii('M'))
            then substr({{ later }}, 3) = substr({{ earlier }}, 3)
        else false
    end
{%- endmacro %}

{# The entities of tag sequences. Every tag but O belongs to one, and tags without a type have the type "_". #}
{% macro _chunks(sequences) -%}
    with inside as (
        select *, list_filter(generate_series(1, len(tags)), lambda i: tags[i] != 'O') as positions
        from {{ sequences }}
    ),

    linked as (
        select *, list_transform(positions, lambda i: {{ _continues('tags[i - 1]', 'tags[i]') }}) as links
        from inside
    ),

    bounds as (
        select
            * exclude (positions, links),
            unnest(list_filter(positions, lambda i, k: not links[k])) as first,
            unnest(list_filter(positions, lambda i, k: links[k + 1] is not true)) as last
        from linked
    )

    select *, case when strlen(tags[first]) = 1 then '_' else substr(tags[first], 3) end as type
    from bounds
{%- endmacro %}

{% macro entity_rows(examples) -%}
    select run_id, example_index, is_gold, first, last, type
    from ({{ _chunks(_tag_sequences(examples, 'default')) }})
{%- endmacro %}

{% macro _has_type_of(neighbour, tag) -%}
    coalesce({{ neighbour }} != 'O' and substr({{ neighbour }}, 3) = substr({{ tag }}, 3), false)
{%- endmacro %}

{# The entities that are well formed in `scheme`, as in seqeval's strict mode. #}
{% macro strict_entity_rows(examples) -%}
    with described as (
        select
            *,
            left(tags[first], 1) as opener,
            left(tags[last], 1) as closer,
            {{ _has_type_of('tags[first - 1]', 'tags[first]') }} as follows_same_type,
            {{ _has_type_of('tags[last + 1]', 'tags[last]') }} as precedes_same_type,
            -- In IOB1, a B that separates nothing opens nothing, but the I after it does.
            first + (scheme = 'IOB1' and opener = 'B' and not follows_same_type)::int as opening
        from ({{ _chunks(_tag_sequences(examples, 'strict')) }})
    )

    select run_id, example_index, is_gold, opening as first, last, type
    from described
    where
        case scheme
            when 'IOB2' then opener = 'B'
            when 'IOE2' then closer = 'E'
            when 'IOB1' then
                opening <= last
                and (closer = 'I' or precedes_same_type or left(tags[last + 1], 1) is distinct from 'B')
            when 'IOE1' then (opener = 'I' or follows_same_type) and (closer = 'I' or precedes_same_type)
            else opener in ('S', 'U') or (opener = 'B' and closer in ('E', 'L'))
        end
{%- endmacro %}

{% macro _seqeval_type(tag) -%}
    coalesce(nullif({{ tag }}[2 + instr({{ tag }}[2:], '-'):], ''), '_')
{%- endmacro %}

{#
    The entities that seqeval's default mode finds in any strings: a tag's first character is its prefix,
    only B, I, E, S, O and "." mean anything, and an entity runs from the latest start to each end.
#}
{% macro seqeval_entity_rows(examples) -%}
    with pairs as (
        select
            run_id,
            example_index,
            is_gold,
            unnest(generate_series(1, len(tags) + 1)) as position,
            unnest(list_prepend('O', tags)) as earlier,
            unnest(list_append(tags, 'O')) as later
        from {{ _tag_sequences(examples, 'seqeval') }}
        where tags is not null
    ),

    parsed as (
        select
            *,
            earlier[1] as earlier_prefix,
            later[1] as later_prefix,
            {{ _seqeval_type('earlier') }} as earlier_type,
            {{ _seqeval_type('later') }} as later_type,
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
