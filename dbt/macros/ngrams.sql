{#
    Clipped n-gram overlap. `pairs` has two lists of tokens, `predicted` and `reference`. Yields a row for
    each of its rows: the columns `keys`, and `matches_<n>` for each n of `orders`.

    With `several`, `reference` is a list of references, and an n-gram may match as often as it occurs in
    any one of them. N-grams are compared by their 64-bit hashes.

    Scanning is fastest on a sentence, where little repeats, but it is quadratic, so long lists are
    sorted. Single tokens repeat most, and reach that point sooner.
#}
{% macro ngram_matches(pairs, keys, orders, several=false) -%}
    select {{ keys }}, {% for n in orders %}{{ ', ' if not loop.first }}matches[{{ loop.index }}] as matches_{{ n }}{% endfor %}
    from (
        select {{ keys }}, list_transform(
            [
                {%- for n in orders %}
                {
                    'own': {{ _ngram_hashes('predicted', n) }},
                    'theirs': {% call(tokens) _each('reference', several) %}{{ _ngram_hashes(tokens, n) }}{% endcall %},
                    'is_short': greatest(len(predicted), reference_length / 3) <= {{ 40 if n == 1 else 200 }}
                }{{ ',' if not loop.last }}
                {%- endfor %}
            ],
            lambda ngrams: case
                when ngrams.is_short then {{ _count_by_scanning('ngrams.own', 'ngrams.theirs', several) }}
                else {{ _count_by_sorting('ngrams.own', 'ngrams.theirs', several) }}
            end
        ) as matches
        from (
            select
                * replace (
                    {{ _token_hashes('predicted') }} as predicted,
                    {% call(tokens) _each('reference', several) %}{{ _token_hashes(tokens) }}{% endcall %} as reference
                ),
                len({{ 'flatten(reference)' if several else 'reference' }}) as reference_length
            from {{ pairs }}
        )
    )
{%- endmacro %}

{# The caller's expression for one list, or for each of several. #}
{% macro _each(lists, several) -%}
    {%- if several -%}
        list_transform({{ lists }}, lambda one: {{ caller('one') }})
    {%- else -%}
        {{ caller(lists) }}
    {%- endif -%}
{%- endmacro %}

{% macro _token_hashes(tokens) -%}
    list_transform({{ tokens }}, lambda token: hash(token))
{%- endmacro %}

{% macro _ngram_hashes(tokens, n) -%}
    {%- if n == 1 -%}
        {{ tokens }}
    {%- else -%}
        list_transform(
            {{ tokens }}[{{ n }}:],
            lambda token, i: hash({{ tokens }}[i], {% for k in range(1, n - 1) %}{{ tokens }}[i + {{ k }}], {% endfor %}token)
        )
    {%- endif %}
{%- endmacro %}

{# An item's k-th copy matches if the other side has k copies. #}
{% macro _count_by_scanning(own, theirs, several) -%}
    {%- if several -%}
        {% call let('pooled', 'flatten(' ~ theirs ~ ')') %}len(
            list_filter({{ own }}, lambda item, i: {{ has_partner(own, theirs, 'pooled') }})
        ){% endcall %}
    {%- else -%}
        len(list_filter({{ own }}, lambda item, i: {{ has_partner(own, theirs) }}))
    {%- endif -%}
{%- endmacro %}

{#
    Whether `item`, which is at position `i` of `own`, is matched. If `theirs` is several lists, `pooled` names
    them joined into one, which would be slow to do for each item.
#}
{% macro has_partner(own, theirs, pooled=none) -%}
    {%- set several = pooled is not none -%}
    case
        when not list_contains({{ pooled or theirs }}, item) then false
        when list_position({{ own }}, item) = i then true
        else len(list_filter({{ own }}[:i], lambda same: same = item)) <= {{ 'list_max' if several }}(
            {% call(other) _each(theirs, several) %}len(list_filter({{ other }}, lambda same: same = item)){% endcall %}
        )
    end
{%- endmacro %}

{% macro _count_by_sorting(own, theirs, several) -%}
    {%- set pairs -%}
        {% call(other) _each(theirs, several) %}{{ _pairs_of_equals(own, other) }}{% endcall %}
    {%- endset -%}
    {{ 'list_unique(flatten(' ~ pairs ~ '))::bigint' if several else 'len(' ~ pairs ~ ')' }}
{%- endmacro %}

{#
    A distinct value for each pair of equal items. The lowest bit says which list an item is from, so once
    sorted, a shared item's copies form two runs that meet at a seam. They pair off outwards from it.
#}
{% macro _pairs_of_equals(own, other) -%}
    {%- call let('merged', 'list_sort(list_transform(' ~ own ~ ', lambda item: item & ~1::ubigint)'
        ~ ' || list_transform(' ~ other ~ ', lambda item: item | 1::ubigint))') -%}
    {%- call let('seams', 'list_filter(range(1, len(merged)), lambda i: xor(merged[i], merged[i + 1]) = 1)') -%}
        flatten(list_transform(seams, lambda seam, j: case
            when merged[seam - 1] = merged[seam] and merged[seam + 2] = merged[seam + 1] then list_transform(
                list_filter(
                    range(coalesce(seams[j + 1], len(merged)) - seam),
                    lambda step: merged[seam - step] = merged[seam] and merged[seam + 1 + step] = merged[seam + 1]
                ),
                lambda step: xor(merged[seam], step::ubigint)
            )
            else [merged[seam]]
        end))
    {%- endcall -%}
    {%- endcall -%}
{%- endmacro %}

{# Names a value inside a lambda, where a repeated expression would be computed each time. #}
{% macro let(name, value) -%}
    list_transform([{{ value }}], lambda {{ name }}: {{ caller() }})[1]
{%- endmacro %}

{#
    `items[first:last]`, for use inside a lambda. DuckDB's own slice would copy the whole of `items` for each
    element that the lambda is given, which takes memory in the square of a long list.
#}
{% macro lean_slice(items, first, last) -%}
    list_transform(
        generate_series({{ first }}, least({{ last }}, len({{ items }}))), lambda sliced: {{ items }}[sliced]
    )
{%- endmacro %}
