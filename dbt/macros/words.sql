{#
    Words that a system may have split its own way. Its list has the partner of each gold word, or null,
    and then its words that have no partner.
#}

{# How many words were predicted. A missing prediction counts as many as the gold has, so that it can't raise precision. #}
{% macro predicted_word_count(prediction, gold) -%}
    coalesce(list_count({{ prediction }}), len({{ gold }}))
{%- endmacro %}

{# The UD scorer's figure, which is accuracy when both sides have the same words. #}
{% macro word_f1(correct, gold, predicted) -%}
    {{ ratio('2 * ' ~ correct, gold ~ ' + ' ~ predicted) }}
{%- endmacro %}

{# `word_f1` as a metric. #}
{% macro word_f1_share(correct, gold, predicted) -%}
    {{ return(share(correct, '(' ~ gold ~ ' + ' ~ predicted ~ ') / 2')) }}
{%- endmacro %}

{# A predicted label after the option `label_map`, which is usually empty and then not looked into. #}
{% macro mapped_label(label) -%}
    case when cardinality(label_map) = 0 then {{ label }} else coalesce(label_map[{{ label }}], {{ label }}) end
{%- endmacro %}

{# A relation without its subtype: nmod for nmod:poss. #}
{% macro universal_relation(label) -%}
    case when contains({{ label }}, ':') then split_part({{ label }}, ':', 1) else {{ label }} end
{%- endmacro %}

{# The relations of content words, to which CLAS is limited. #}
{% macro content_relations() -%}
    (
        'acl', 'advcl', 'advmod', 'amod', 'appos', 'ccomp', 'compound', 'conj', 'csubj', 'dep', 'discourse',
        'dislocated', 'expl', 'fixed', 'flat', 'goeswith', 'iobj', 'list', 'nmod', 'nsubj', 'nummod', 'obj',
        'obl', 'orphan', 'parataxis', 'reparandum', 'root', 'vocative', 'xcomp'
    )
{%- endmacro %}

{# One row for each distinct `keys` among two lists of segments, with `tp`, `fp` and `fn`. #}
{% macro segment_matches(examples, gold, predicted, keys=['start', '"end"']) -%}
    select
        run_id,
        example_index,
        (bool_or(is_gold) and not bool_and(is_gold))::int as tp,
        (not bool_or(is_gold))::int as fp,
        bool_and(is_gold)::int as fn
    from (
        select run_id, example_index, true as is_gold, unnest({{ gold }}) as segment from {{ examples }}
        union all
        select run_id, example_index, false, unnest({{ predicted }}) from {{ examples }}
    )
    group by run_id, example_index, segment.{{ keys | join(', segment.') }}
{%- endmacro %}

{# At how many positions two lists hold the same item. #}
{% macro equal_item_count(ours, theirs) -%}
    len(list_filter({{ ours }}, lambda item, i: item = {{ theirs }}[i]))
{%- endmacro %}
