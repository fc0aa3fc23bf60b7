{{ config(materialized='ephemeral') }}

with returned as (
    select
        run_id,
        example_index,
        example_id,
        slice_group,
        protocol,
        diagnostics,
        bins,
        edges,
        ties,
        unattempted,
        failure,
        gold.type as question_type,
        gold.label as gold_label,
        gold.probabilities as gold_probabilities,
        gold.score as gold_score,
        gold.family,
        gold.published,
        gold."group" as paraphrase_group,
        case
            when gold.type = 'noul' and gold.labels is null
                then list_transform(prediction.labels, lambda label: lower(label))
            else prediction.labels
        end as returned_labels,
        prediction.probabilities as returned,
        prediction.logits as returned_logits,
        coalesce(prediction.seconds, try_cast(details ->> '$.seconds' as double)) as seconds,
        coalesce(prediction.input_tokens, try_cast(details ->> '$.usage.input_tokens' as double))
            as input_tokens,
        coalesce(gold.labels, returned_labels, case
            when gold.type != 'noul' then range(len(prediction.probabilities))::varchar[]
            when gold.label in ('no', 'yes') then ['no', 'yes']
            else ['false', 'true']
        end) as labels
    from {{ source('lake', 'decision') }}
),

matched as (
    select
        *,
        list_sum(returned) as total,
        list_position(labels, gold_label) as gold_place,
        -- Where each candidate stands in the answer. Null if the orders agree.
        case
            when returned_labels != labels
                then list_transform(labels, lambda label: list_position(returned_labels, label))  -- noqa: PRS
        end as places
    from returned
),

-- A sum is NaN if any of its terms is, and NaN is above every number.
checked as (
    select
        *,
        coalesce(
            len(returned) = len(labels)
            and len(coalesce(gold_probabilities, returned)) = len(labels)
            and (places is null or list_count(places) = len(labels))
            and (gold_label is null or gold_place is not null)
            and list_count(returned) = len(labels)
            and list_min(returned) >= 0
            and list_max(returned) <= 1
            and abs(total - 1) <= 0.02::double,
            false
        ) as is_valid,
        is_valid and abs(total - 1) > 0.001::double as is_renormalized
    from matched
),

ordered as (
    select
        *,
        case
            when is_valid and places is not null then list_select(returned, places)
            when is_valid then returned
        end as unscaled,
        case
            when is_valid and places is not null then list_select(returned_logits, places)
            when is_valid then returned_logits
        end as logits
    from checked
),

scaled as (
    select
        *,
        case
            when is_renormalized then list_transform(unscaled, lambda share: share / total) else unscaled
        end as probabilities
    from ordered
),

peaked as (
    select
        *,
        list_max(probabilities) as confidence
    from scaled
),

{% set is_top = 'list_transform(probabilities, lambda share: share = confidence)' %}

decided as (
    select
        *,
        case
            -- Only an answer whose two largest shares fit into 1 can have a tie.
            when ties = 'smallest' and confidence <= 0.501
                then list_position(labels, list_min(list_where(labels, {{ is_top }})))
            else list_position(probabilities, confidence)
        end as predicted_place
    from peaked
)

select
    * exclude (returned_labels, returned_logits, returned, total, places, unscaled, failure),
    labels[predicted_place] as predicted_label,
    coalesce(predicted_place = gold_place, false) as is_correct,
    case
        when is_valid then 'valid'
        when returned is not null or failure = 'invalid' then 'invalid'
        when failure is not null then 'failed'
        else 'unattempted'
    end as outcome
from decided
