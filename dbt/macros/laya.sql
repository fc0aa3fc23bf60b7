{#
    What Laya's protocol reads from the names of its parts. No other SQL knows those names. These rules
    apply only to a run that is scored with `protocol=laya` or `diagnostics`, so that elsewhere a user's
    own names mean nothing.
#}

{# Whether an example's scoring options ask for these rules. #}
{% macro has_laya_rules() -%}
    (protocol = 'laya' or diagnostics)
{%- endmacro %}

{# Whether a part, or a decision by its id, repeats another with the candidates shuffled. #}
{% macro is_shuffled_repeat(name) -%}
    starts_with({{ name }}, 'order/')
{%- endmacro %}

{# The id of the decision that a shuffled one repeats. #}
{% macro repeated_id(example_id) -%}
    'colab/' || {{ example_id }}[len('order/') + 1:]
{%- endmacro %}

{# Whether a part is an application. Other parts' candidates may be phrases from their examples. #}
{% macro is_application(part) -%}
    starts_with({{ part }}, 'apps/')
{%- endmacro %}

{# The set of the 49 parts that Laya's own means cover, if the part is one of them. #}
{% macro reported_set(part) -%}
    case
        when starts_with({{ part }}, 'colab/') and {{ part }} != 'colab/en.banking77_full'
            then 'colab/without_banking77'
    end
{%- endmacro %}
