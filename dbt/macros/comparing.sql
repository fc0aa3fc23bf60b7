{# The level of the tests. `compare --alpha` sets it. #}
{% macro alpha() -%}
    coalesce(getvariable('alpha'), 0.05)::double
{%- endmacro %}

{# The normal quantile that leaves half of that above it. DuckDB has no such function, so it is set beside the level. #}
{% macro z_alpha() -%}
    coalesce(getvariable('z_alpha'), {{ z_975() }})::double
{%- endmacro %}

{# The margins of a difference if its two sides were independent, from their own intervals (Newcombe's MOVER). #}
{% macro unpaired_margins(baseline, candidate) -%}
    sqrt(pow({{ candidate }}.value - {{ candidate }}.ci_low, 2) + pow({{ baseline }}.ci_high - {{ baseline }}.value, 2))
        as margin_below,
    sqrt(pow({{ candidate }}.ci_high - {{ candidate }}.value, 2) + pow({{ baseline }}.value - {{ baseline }}.ci_low, 2))
        as margin_above
{%- endmacro %}

{# Holm's adjusted p-value, in two steps because windows don't nest. Tests of the family that weren't run count as 1. #}
{% macro holm_step(family_size, partition='true') -%}
    ({{ family_size }} - row_number() over (partition by {{ partition }} order by p_value nulls last) + 1) * p_value
{%- endmacro %}

{% macro holm_adjusted(step, partition='true') -%}
    case
        when p_value is not null then least(1, max({{ step }}) over (partition by {{ partition }} order by p_value nulls last))
    end
{%- endmacro %}

{#
    The test of a difference between two runs, which `compare` and `standings` share.

    `figures` has `figure`, `kind`, `baseline`, `candidate`, `delta`, `units` and the `unpaired_margins`. `differences`
    has `figure`, `resample` and the `difference` in that resample. Each row of `figures` gains `test`,
    `standard_error`, `ci_low`, `ci_high` and `p_value`.
#}
{% macro tested_differences(figures, differences) -%}
    with compared as (
        select *, greatest(abs(baseline), abs(candidate), 1) as scale from {{ figures }}
    ),

    -- In units of `scale`, and rounded so that equal figures tie.
    deltas as materialized (
        select
            figure,
            differences.resample,
            compared.delta / compared.scale as observed,
            round({{ scaled('differences.difference', 'compared.scale') }}, 12) as drawn
        from {{ differences }} as differences
        inner join compared using (figure)
        where compared.delta is not null
    ),

    moments as (
        select
            figure,
            max(resample) + 1 as draws,
            {{ exact_sum('drawn - observed') }} / count(*) as drift,
            sqrt(greatest({{ exact_sum('pow(drawn - observed, 2)') }} / count(*) - pow(drift, 2), 0)) as spread,
            -- A mean over rare classes drifts with the size of the sample, and not equally for both runs.
            case when abs(drift) > 4 * spread / sqrt(count(*)) then drift else 0 end as bias
        from deltas
        group by figure
        having draws >= {{ fewest_resamples() }}
    ),

    -- A resample in which the figure is undefined shows no difference.
    sorted as (
        select
            figure,
            any_value(draws) as draws,
            any_value(spread) as spread,
            list_sort(list_resize(
                list(case when drawn = 0 then 0 else drawn - bias end), any_value(moments.draws), 0::double
            )) as drawn_deltas
        from deltas
        inner join moments using (figure)
        group by figure
    ),

    -- For a mean, the share of resamples in which the difference vanishes or turns is the p-value of the test
    -- that swaps the two runs' answers at random, and the quantiles are the differences which that test accepts.
    counted as (
        select
            *,
            {{ z_alpha() }} as z,
            len(list_filter(drawn_deltas, lambda drawn: drawn * sign(delta) <= 0)) as turned,
            floor((draws + 1) * {{ alpha() }} / 2 + 1e-9)::bigint as tail,
            case when kind = 'score' and scale = 1 and least(baseline, candidate) >= 0 then 1 end as widest,
            sqrt(pow(spread * scale, 2) + pow(delta, 2) / units) as spread_if_equal,
            -- Student's t, by the first term of its Cornish-Fisher series.
            (z + (pow(z, 3) + z) / (4 * (draws - 1))) * spread * scale as margin,
            -- However alike the differences are, unseen examples may go the other way.
            delta * (units - pow(z, 2)) / (units + pow(z, 2)) as diluted,
            case when delta > 0 then margin_below else margin_above end as margin_to_zero,
            {{ z_975() }} * delta / greatest(margin_to_zero, abs(delta) / 100) as unpaired_z,
            case
                when delta is null then null
                when draws is not null then 'paired'
                when margin_below + margin_above is not null then 'unpaired'
            end as test
        from compared
        left join sorted using (figure)
    )

    select
        * exclude (drawn_deltas),
        case test
            when 'unpaired' then (margin_below + margin_above) / 2 / {{ z_975() }}
            when 'paired' then spread * scale
        end as standard_error,
        {%- for name, outer, sign, rank, margin in [
            ('ci_low', 'least', '-', 'tail', 'margin_below'), ('ci_high', 'greatest', '+', '-tail', 'margin_above')
        ] %}
        case test
            when 'unpaired' then delta {{ sign }} {{ margin }} * z / {{ z_975() }}
            -- A quantile needs a few resamples beyond it.
            when 'paired' then {{ outer }}(
                delta,
                diluted,
                greatest(-widest, least(
                    widest, if(tail >= 5, drawn_deltas[{{ rank }}] * scale, delta {{ sign }} margin)
                ))
            )
        end as {{ name }},
        {%- endfor %}
        case
            when test is null then null
            when abs(delta) < 1e-12 * scale then 1
            when test = 'unpaired' then {{ two_sided_tail('unpaired_z', '1e6') }}
            when turned > 0 then least(1, 2 * (turned + 1) / (draws + 1))
            -- Counting can't go below this, which would be too coarse to correct for many tests.
            else least(2 / (draws + 1), {{ two_sided_tail('delta / spread_if_equal', 'draws') }})
        end::double as p_value
    from counted
{%- endmacro %}
