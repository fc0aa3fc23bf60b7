{#
    Testing by betting, after Waudby-Smith and Ramdas, "Estimating means of bounded random variables by betting".
    A gambler stakes a fixed share of their capital on each example, at odds that are fair if a claim is false. By
    Ville's inequality, the capital then ever grows 1 / p-fold with a chance of at most p, however often one looks.
#}
{% set gamblers = 20 %}
{# Each claim is that the mean of a value from -1 to 1 is above a bound. #}
{% set claims = {
    'better': ('least_gain', '0'),
    'worse': ('-most_gain', '0'),
    'not_much_worse': ('least_gain', "-getvariable('tolerance')"),
    'not_much_better': ('-most_gain', "-getvariable('tolerance')")
} %}

with gains as (
    select * from {{ source('stopping', 'gains') }}
),

claims as (
    {% for claim, (value, bound) in claims.items() %}
        select
            run_id,
            place,
            asked,
            example_count,
            '{{ claim }}' as claim,
            {{ value }} as value,
            {{ bound }} as bound
        from gains
        {{ "where getvariable('tolerance') > 0" if bound != '0' }}
        {{ 'union all' if not loop.last }}
    {% endfor %}
),

-- The odds are the worse of two. One is fair for examples like these. The other is fair for the rest of this
-- gold, which is drawn without replacement; alone, it would in the end call any chance difference real.
odds as (
    select
        *,
        coalesce(sum(value) over (
            partition by run_id, claim order by place rows between unbounded preceding and 1 preceding
        ), 0) as sum_before,
        (example_count * bound - sum_before) / (example_count - place + 1) as bound_for_the_rest,
        (1 + value) / (1 + least(1, greatest(bound, bound_for_the_rest))) as payoff
    from claims
),

-- The best share isn't known, so the capital is split among many. Small differences need the small shares.
capitals as (
    select
        run_id,
        claim,
        asked,
        (
            {% for gambler in range(1, gamblers + 1) %}
                {% set share = (gambler / (gamblers + 1)) ** 2 %}
                {{ '+' if not loop.first }}
                exp(least(600, sum(ln(1 + {{ share }}::double * (payoff - 1))) over so_far))
            {% endfor %}
        ) / {{ gamblers }} as capital
    from odds
    window so_far as (partition by run_id, claim order by place rows unbounded preceding)
),

-- The highest capital so far counts. Each side of a two-sided test has half of the level.
p_values as (
    select
        run_id,
        claim,
        asked,
        2 / greatest(2, max(max(capital)) over (partition by run_id, claim order by asked)) as p_value
    from capitals
    group by run_id, claim, asked
),

rounds as (
    select
        run_id,
        asked,
        {% for side in ['baseline', 'candidate'] %}
            sum(sum({{ side }})) over (partition by run_id order by asked) / asked as {{ side }},
        {% endfor %}
        any_value(example_count) as example_count
    from gains
    group by run_id, asked
),

judged as (
    select
        run_id,
        asked,
        min(p_value) filter (claim = 'better') as p_better,
        min(p_value) filter (claim = 'worse') as p_worse,
        max(p_value) filter (claim in ('not_much_worse', 'not_much_better')) as p_within,
        case
            when p_within <= getvariable('alpha') then 'within tolerance'
            when p_better <= getvariable('alpha') then 'better'
            when p_worse <= getvariable('alpha') then 'worse'
            else 'undecided'
        end as verdict
    from p_values
    group by run_id, asked
)

-- Rounded, so that the order in which threads add up doesn't make the same run look like another.
select
    rounds.run_id,
    rounds.asked,
    rounds.example_count,
    round(rounds.baseline, 9) as baseline,
    round(rounds.candidate, 9) as candidate,
    round(rounds.candidate - rounds.baseline, 9) as delta,
    judged.verdict,
    printf(
        '%.6g',
        if(judged.verdict = 'within tolerance', judged.p_within, least(judged.p_better, judged.p_worse))
    )::double as p_value
from rounds
inner join judged on rounds.run_id = judged.run_id and rounds.asked = judged.asked
order by rounds.run_id, rounds.asked
