{# Whether probabilities mean what they say. #}

{# The log loss of a probability, which is held above the machine's epsilon, as in scikit-learn. #}
{% macro clipped_log_loss(probability) -%}
    -ln(greatest({{ probability }}, 2.220446049250313e-16))
{%- endmacro %}

{# One of the ten bins of scikit-learn's `calibration_curve`, as a class. #}
{% macro probability_bin(probability) -%}
    ['01', '02', '03', '04', '05', '06', '07', '08', '09', '10'][{{ confidence_bin(probability, 10, "'upper'") }}]
{%- endmacro %}

{#
    The ECE of each grain, from a CTE of `class_totals` with `bin_right`, `bin_wrong` and `bin_confidence`.
    `calibrated_ece` is the ECE to expect of a calibrated model with these confidences.
#}
{% macro calibration_of(bins) -%}
    select
        {{ grain() }},
        sum(size) as scored,
        {{ calibration_error('size', 'bin_right', 'bin_confidence') }} as ece,
        {{ exact_sum('sqrt(2 / pi() * abs(bin_confidence * (1 - bin_confidence / nullif(size, 0))))') }}
        / nullif(sum(size), 0) as calibrated_ece
    from (select {{ grain() }}, bin_right, bin_confidence, bin_right + bin_wrong as size from {{ bins }})
    group by {{ grain() }}
{%- endmacro %}
