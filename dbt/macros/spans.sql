{# One row per gold or predicted span. Predicted types are renamed by the option `label_map`. #}
{% macro span_rows(examples) -%}
    select run_id, example_index, true as is_gold, span.start, span."end", span.type
    from (select run_id, example_index, unnest(gold) as span from {{ examples }})
    union all
    select run_id, example_index, false, span.start, span."end", coalesce(label_map[span.type], span.type)
    from (select run_id, example_index, label_map, unnest(prediction) as span from {{ examples }})
{%- endmacro %}

{#
    Multiset matching of the rows of `items` (which has `is_gold`) on `keys`, so that a repeated
    prediction is a false positive. One row per example and key, with `tp`, `fp` and `fn`.
#}
{% macro keyed_matches(items, keys) -%}
    select
        run_id,
        example_index,
        {{ keys }},
        least(count(*) filter (is_gold), count(*) filter (not is_gold)) as tp,
        count(*) filter (not is_gold) - tp as fp,
        count(*) filter (is_gold) - tp as fn
    from {{ items }}
    group by run_id, example_index, {{ keys }}
{%- endmacro %}

{#
    A maximum one-to-one matching of gold spans to predicted spans (masks) that contain them, within
    each value of `within`, from their `keyed_matches` on `within`, start and end. Rows of `tp`, `fp` and `fn`.

    A span and a mask that are equal can always be paired: if each had another partner, the one would
    contain the other. Most are, so only the rest is swept.

    Sweeping by start, each gold span takes the free covering mask that ends first: any mask that it
    leaves ends later, so can serve every later span that the taken one could. Spans in different
    overlap groups can't contain each other, so groups are swept side by side.

    A step copies the list of free masks. To keep that list short however many masks overlap, a group is
    swept in batches, and each batch is given only the earlier masks that it can take.
#}
{% macro coverage_matches(matches, within) -%}
    with unequal as (
        select {{ within }}, start, "end", fn > 0 as is_gold, unnest(range(fn + fp)) as repetition
        from {{ matches }}
        where fn + fp > 0
    ),

    marked as (
        select
            *,
            row_number() over sweep as step,
            start >= max("end") over (sweep rows between unbounded preceding and 1 preceding) as opens_group
        from unequal
        window sweep as (partition by {{ within }} order by start, is_gold, "end")
    ),

    -- DuckDB would work out a running `count(*) filter` anew for each row.
    numbered as (
        select
            *,
            sum(if(opens_group, 1, 0)) over (partition by {{ within }} order by step) as overlap_group
        from marked
    ),

    overlap_groups as (
        select
            {{ within }},
            count(*) filter (is_gold) as gold_count,
            count(*) filter (not is_gold) as mask_count,
            list_sort(list({ 'step': step, 'start': start, 'stop': if(is_gold, -"end", "end") })) as steps
        from numbered
        group by {{ within }}, overlap_group
    )

    select
        {{ within }},
        case
            when gold_count = 0 or mask_count = 0 then 0
            -- Most groups are one span and one mask, which covers it only if it comes first.
            when len(steps) = 2 then (steps[1].stop >= abs(steps[2].stop))::int
            else mask_count - list_reduce(
                range(0, len(steps), {{ _batch_size() }}),
                lambda state, skipped: {{ _after_batch() }},
                { 'unused': 0::bigint, 'ends': []::bigint[] }
            ).unused
        end as tp,
        mask_count - tp as fp,
        gold_count - tp as fn
    from overlap_groups
    union all
    select {{ within }}, tp, 0, 0 from {{ matches }} where tp > 0
{%- endmacro %}

{# A step takes time in proportion to the batch, and a batch in proportion to the masks that overlap. #}
{% macro _batch_size() -%}
    greatest(64, sqrt(len(steps))::bigint)
{%- endmacro %}

{#
    The `state` after the batch of `steps` that follows the first `skipped`: how many masks are `unused`, and
    the sorted `ends` of those that the sweep hasn't passed. A step's `stop` is negative for a gold span.
#}
{% macro _after_batch() -%}
    {%- set batch = 'list_transform(' ~ lean_slice('steps', 'skipped + 1', 'skipped + ' ~ _batch_size())
        ~ ', lambda span: span.stop)' -%}
    {%- set next_start = 'steps[skipped + ' ~ _batch_size() ~ ' + 1].start' -%}
    {%- call let('batch', batch) -%}
    {%- call let('places', 'if(len(state.ends) = 0, [], ' ~ _places_within_reach('state.ends', 'batch') ~ ')') -%}
    {%- call let('left_over', _sweep('batch', 'list_transform(places, lambda place: state.ends[place])')) -%}
        {
            'unused': state.unused + len(left_over) - len(places),
            'ends': if({{ next_start }} is null, [], list_sort(list_filter(
                left_over || {{ _without_places('state.ends', 'places') }}, lambda stop: stop > {{ next_start }}
            )))
        }
    {%- endcall -%}
    {%- endcall -%}
    {%- endcall -%}
{%- endmacro %}

{# The list `items`, less those at the ascending `places`. #}
{% macro _without_places(items, places) -%}
    flatten(list_transform(
        list_append({{ places }}, len({{ items }}) + 1),
        lambda place, k: {{ lean_slice(items, 'coalesce(' ~ places ~ '[k - 1], 0) + 1', 'place - 1') }}
    ))
{%- endmacro %}

{# The sorted ends of the masks that are free after `batch`, from those that were free before it. #}
{% macro _sweep(batch, ends) -%}
    list_reduce(
        {{ batch }},
        lambda free, stop: list_filter(free, lambda other: other < abs(stop)) || {% call
            let('later', 'list_filter(free, lambda other: other >= abs(stop))')
        %}if(stop > 0, list_prepend(stop, later), later[2:]){% endcall %},
        {{ ends }}
    )
{%- endmacro %}

{#
    The places in `ends` of the masks that the gold spans of `batch` would take if it brought no new mask.
    With new ones they take no others. In the order of their ends, each span takes the first mask that is
    long enough, unless an earlier span has pushed it further on.

    Both are sorted into one list, where gold spans are the even numbers. So `seat - k` masks are too short
    for the k-th of them.
#}
{% macro _places_within_reach(ends, batch) -%}
    {%- call let('merged', 'list_sort(list_transform(' ~ ends ~ ', lambda stop: 2 * stop::ubigint + 1)'
        ~ ' || list_transform(list_filter(' ~ batch ~ ', lambda stop: stop < 0), lambda stop: 2 * (-stop)::ubigint))') -%}
    {%- call let('leads', 'list_transform(list_filter(generate_series(1, len(merged)), '
        ~ 'lambda seat: merged[seat] % 2 = 0), lambda seat, k: (seat - k + 1) - k)') -%}
        list_filter(
            list_transform(leads, lambda own, k: k + list_max(leads[:k])), lambda place: place <= len({{ ends }})
        )
    {%- endcall -%}
    {%- endcall -%}
{%- endmacro %}

{# Statistic rows `<prefix>tp`, `fp` and `fn` from a CTE of matches. An example with no match row gets zeros. #}
{% macro match_statistic_rows(matches, examples, prefix='') -%}
    select run_id, example_index, null::varchar as class, {{ _match_statistics(prefix) }}
    from (
        select run_id, example_index, tp, fp, fn from {{ matches }}
        union all
        select run_id, example_index, 0, 0, 0 from {{ examples }}
    )
    group by run_id, example_index
{%- endmacro %}

{# The same for each value of the column `class` that an example has. #}
{% macro class_match_statistic_rows(matches, class, prefix='') -%}
    select run_id, example_index, {{ class }} as class, {{ _match_statistics(prefix) }}
    from {{ matches }}
    group by run_id, example_index, {{ class }}
{%- endmacro %}

{% macro _match_statistics(prefix) -%}
    unnest(['{{ prefix }}tp', '{{ prefix }}fp', '{{ prefix }}fn']) as statistic,
    unnest([sum(tp), sum(fp), sum(fn)]::double[]) as value
{%- endmacro %}

{#
    `keyed_matches` for examples whose lists `gold` and `prediction` hold structs that match when equal.
    Yields statistic rows under the field `class`. Short lists are scanned, which is several times faster
    than grouping but quadratic.
#}
{% macro listed_match_statistic_rows(examples, class, prefix='') -%}
    with sides as not materialized (
        select
            run_id,
            example_index,
            gold,
            coalesce(prediction, []) as found,
            len(gold) + coalesce(len(prediction), 0) <= 400 as is_short
        from {{ examples }}
    ),

    hashed as (
        select
            *,
            list_transform(gold, lambda item: hash(item)) as gold_keys,
            list_transform(found, lambda item: hash(item)) as found_keys
        from sides
        where is_short
    ),

    outcomes as (
        select
            run_id,
            example_index,
            unnest(
                list_transform(gold, lambda item: item.{{ class }})
                || list_transform(found, lambda item: item.{{ class }})
            ) as class,
            unnest(
                list_transform(gold_keys, lambda item, i: if({{ has_partner('gold_keys', 'found_keys') }}, 1, 2))
                || list_transform(found_keys, lambda item, i: if({{ has_partner('found_keys', 'gold_keys') }}, 0, 3))
            ) as outcome
        from hashed
    ),

    long_items as (
        select run_id, example_index, true as is_gold, unnest(gold) as item from sides where not is_short
        union all
        select run_id, example_index, false, unnest(found) from sides where not is_short
    ),

    long_matches as (
        select *, item.{{ class }} as class from ({{ keyed_matches('long_items', 'item') }})
    )

    select
        run_id,
        example_index,
        class,
        ['{{ prefix }}tp', '{{ prefix }}fn', '{{ prefix }}fp'][outcome] as statistic,
        1::double as value
    from outcomes
    where outcome > 0
    union all
    {{ class_match_statistic_rows('long_matches', 'class', prefix) }}
{%- endmacro %}

{# A list of structs, with their `field` renamed by the option `label_map`. #}
{% macro relabelled(items, field) -%}
    if(
        cardinality(label_map) = 0,
        {{ items }},
        list_transform(
            {{ items }}, lambda item: struct_update(item, {{ field }} := coalesce(label_map[item.{{ field }}], item.{{ field }}))
        )
    )
{%- endmacro %}

{#
    A false positive under each of `statistics` for every item that a provider invented. Those have no place in the
    input, so a prediction can't hold them, and its details list their types. `by_class` files them under those.
    Where the prediction `is_tagged`, the option `label_map` renames them as it does tags, and may drop them.
#}
{% macro invented_statistic_rows(examples, statistics, by_class=true, is_tagged=false) -%}
    {%- set tag = renamed_tag("('B-' || type)") %}
    select
        run_id,
        example_index,
        {{ ('(' ~ tag ~ ')[3:]' if is_tagged else 'coalesce(label_map[type], type)') if by_class else 'null::varchar' }} as class,
        unnest({{ statistics }}) as statistic,
        1::double as value
    from (
        select *, unnest(try_cast(details -> '$.invented' as varchar[])) as type
        from {{ examples }}
        where contains(details, '"invented": [') and prediction is not null
    )
    {% if is_tagged %}where {{ tag }} != 'O'{% endif %}
{%- endmacro %}
