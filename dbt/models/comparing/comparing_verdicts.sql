{# The normal quantile of 80%, which is how often the stated loss would be caught. #}
{% set z_power = 0.841621233573 %}

with gated as (
    select
        *,
        case when kind = 'score' then -delta else delta end as loss,
        getvariable('tolerance') * if(getvariable('is_relative'), abs(baseline), 1) as allowed,
        {{ holm_step('count(p_value) over ()') }} as stepped
    from {{ source('comparing', 'gated') }}
),

judged as (
    select
        *,
        {{ holm_adjusted('stepped') }} as adjusted_p_value,
        case
            when delta is null then 'undefined'
            when loss > allowed + 1e-12 and p_value is null then 'worse, untested'
            when loss > allowed + 1e-12 and adjusted_p_value <= {{ alpha() }} then 'regressed'
            -- What the baseline didn't answer counts against it, which hides a candidate's loss.
            when not is_conclusive then 'inconclusive'
            when loss <= 1e-12 then 'not worse'
            when loss <= allowed + 1e-12 then 'within tolerance'
            else 'not significant'
        end as verdict
    from gated
),

-- A loss of d in a fraction adds up to d / units to the variance, even between runs that now always agree.
-- The loss that is caught solves d = z * sqrt(standard_error^2 + d / units).
powered as (
    select
        *,
        pow(getvariable('z_corrected') + {{ z_power }}, 2) as z_squared,
        test = 'paired' and greatest(abs(baseline), abs(candidate)) <= 1 as is_fraction,
        if(is_fraction, z_squared / units / 2, 0) as own_noise
    from judged
)

select
    * exclude (loss, allowed, stepped, z_squared, is_fraction, own_noise),  -- noqa: AM04
    verdict in ('not worse', 'within tolerance', 'not significant') as passes,
    case
        when test is not null
            then greatest(
                own_noise + sqrt(pow(own_noise, 2) + z_squared * pow(standard_error, 2)),
                allowed + {{ z_power }} * sqrt(pow(standard_error, 2) + if(is_fraction, allowed / units, 0))
            )
    end as detectable_loss,
    case
        when is_fraction and allowed < 0.01
            then ceil(n * z_squared * (pow(standard_error, 2) + 0.01 / units) / pow(0.01, 2))::bigint
    end as examples_for_one_point
from powered
order by slice_by != 'all', slice_by, slice, metric
