{{ config(materialized='ephemeral') }}

with observed as (
    select
        run_id,
        example_index,
        gold,
        prediction,
        unnest(observations) as observation
    from {{ source('lake', 'parse') }}
),

paired as (
    select
        run_id,
        example_index,
        prediction,
        unnest(observation),  -- noqa: AL03
        unnest(gold[observation['test_number']])  -- noqa: AL03
    from observed
),

-- Doubles are compared with no tolerance: the official verdicts at the threshold turn on their rounding.
compared as (
    select
        *,
        if(type = 'table', 0.5, 0)::double as least_threshold,
        list_transform(places, lambda place: list_transform(
            list_filter(place, lambda seen: coalesce(
                seen['similarity'] < greatest(
                    least_threshold, 1::double - max_diffs::double / greatest(seen['expected_length'], 1)
                ),
                true
            )),
            lambda seen: seen['part']
        )) as missed_parts,
        list_filter(missed_parts, lambda parts: not list_contains(parts, 'cell')) as missed_near_cell,
        list_contains(missed_parts, []::varchar[]) as is_found
    from paired
),

-- Baseline tests read the output itself, in these forms.
spelled as (
    select
        *,
        if(type = 'baseline', prediction[output_number]['text'], null) as output,
        -- Python's `\s`, which RE2's is not.
        regexp_replace(output, '[\t-\r\x1c-\x1f\x85\pZ]+', ' ', 'g') as collapsed,
        regexp_replace(output, '!\[[^\r\n]*?\]\([^\r\n]*?\)', '', 'g') as without_images,
        if(max_length_skips_image_alt_tags, without_images, output) as counted
    from compared
),

judged as (
    select
        *,
        case type
            when 'present' then case when not is_found then 'text_not_found' end
            when 'absent' then case when is_found then 'text_found' end
            when 'order'
                then case
                    when len(before_starts) = 0 then 'before_not_found'
                    when len(after_starts) = 0 then 'after_not_found'
                    when list_min(before_starts) >= list_max(after_starts) then 'wrong_order'
                end
            when 'table'
                then case
                    when is_found then null
                    when hit_limit then 'table_too_large'
                    when candidates = 0 then 'no_table'
                    when len(missed_near_cell) = 0 then 'cell_not_found'
                    else 'wrong_' || missed_near_cell[1][1]
                end
            when 'math'
                then case
                    when equation_match is not null then null
                    when hit_limit then 'equation_timed_out'
                    when candidates = 0 then 'no_equation'
                    else 'equation_not_found'
                end
            when 'format'
                then case
                    when candidates = 0 then 'no_such_format'
                    when not is_found then 'text_not_found'
                end
            when 'footnote'
                then case when candidates = 0 then 'no_marker' else 'wrong_' || missed_parts[1][1] end
            when 'baseline'
                then case
                    when max_length is not null
                        then case
                            when length(regexp_replace(counted, '[^\pL\pN]+', '', 'g')) > max_length
                                then 'not_blank'
                        end
                    when not regexp_matches(output, '[\pL\pN]') then 'blank'
                    {% for size in range(1, 6) %}
                        when
                            length(collapsed) >= {{ size }} * (max_repeats::bigint + 1)
                            and ends_with(collapsed, repeat(
                                right(collapsed, {{ size }}), least(max_repeats, length(collapsed)) + 1
                            ))
                            then 'ends_in_repeats'
                    {% endfor %}
                    when
                        check_disallowed_characters
                        and regexp_matches(
                            output,
                            '[\x{4E00}-\x{9FFF}\x{3040}-\x{30FF}'
                            || '\x{1F300}-\x{1F64F}\x{1F680}-\x{1F6FF}\x{1F1E0}-\x{1F1FF}]'
                        )
                        then 'disallowed_character'
                end
        end as official_reason
    from spelled
)

select
    run_id,
    example_index,
    test_number,
    output_number,
    official_reason,
    -- The similarity is symmetric, so officially any scrap of the text passes for all of it.
    type = 'present' and output_length < places[1][1]['expected_length'] - max_diffs as is_too_short
from judged
