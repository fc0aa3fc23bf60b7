{#
    Longest common subsequences of lists of integers, by the bit-parallel method.

    One column of the usual table is kept as a bit for each token of the reference, which is 0 where the
    LCS grows. A predicted token turns it into the next column with one addition. The reference is cut into
    blocks of 63 tokens, so that a block's 64th bit can hold its carry. Each block runs one predicted token
    behind the block before it: the carry that it needs is then ready, and a step moves all blocks at once.
#}

{% macro _block_size() -%}
    63
{%- endmacro %}

{% macro _full_block() -%}
    9223372036854775807::ubigint
{%- endmacro %}

{% macro _bit(place) -%}
    (1::ubigint << ({{ place }} - 1)::ubigint)
{%- endmacro %}

{# The tokens that `others` has too. The rest can be in no common subsequence. #}
{% macro shared_tokens(tokens, others) -%}
    list_filter({{ tokens }}, lambda token: list_contains({{ others }}, token))
{%- endmacro %}

{#
    The columns `blocks` and `masks`. At a token's first place in its block, the mask marks all its places there.
    Most tokens don't come again, and then the block need not be scanned.
#}
{% macro subsequence_blocks(reference) -%}
    list_transform(
        range(0, len({{ reference }}), {{ _block_size() }}),
        lambda skipped: {{ lean_slice(reference, 'skipped + 1', 'skipped + ' ~ _block_size()) }}
    ) as blocks,
    list_transform(blocks, lambda tokens: {% call let('backwards', 'list_reverse(tokens)') %}list_transform(
        tokens,
        lambda token, own_place: case
            when own_place + list_position(backwards, token) > len(tokens) then {{ _bit('own_place') }}
            else list_reduce(
                tokens, lambda mask, other, place: if(other = token, mask | {{ _bit('place') }}, mask), 0::ubigint
            )
        end
    ){% endcall %}) as masks
{%- endmacro %}

{# The places in a block that match the predicted token which it meets at `step`. #}
{% macro _matching_places(predicted, block) -%}
    coalesce(
        masks[{{ block }}][list_position(blocks[{{ block }}], {{ predicted }}[greatest(step - {{ block }} + 1, 0)])],
        0
    )
{%- endmacro %}

{% macro _last_step(predicted) -%}
    (len({{ predicted }}) + len(blocks) - 1)
{%- endmacro %}

{% macro _first_column() -%}
    list_transform(blocks, lambda tokens: {{ _full_block() }})
{%- endmacro %}

{# The blocks' bits after `step`, from those at the start of the list `state`. #}
{% macro _next_column(predicted) -%}
    list_transform(
        list_transform(blocks, lambda tokens, block: state[block] & {{ _matching_places(predicted, 'block') }}),
        lambda matched, block:
            ((state[block] & {{ _full_block() }}) + matched + coalesce(state[block - 1] >> {{ _block_size() }}, 0))
            | ((state[block] & {{ _full_block() }}) - matched)
    )
{%- endmacro %}

{# The LCS's length, in a row that has the reference's `subsequence_blocks`. #}
{% macro subsequence_length(predicted) -%}
    coalesce(list_sum(list_transform(
        list_reduce(
            generate_series(1, {{ _last_step(predicted) }}),
            lambda state, step: {{ _next_column(predicted) }},
            {{ _first_column() }}
        ),
        lambda bits: bit_count(~bits & {{ _full_block() }})
    )), 0)::bigint
{%- endmacro %}

{#
    Reading an LCS back needs the bits after every step. They are kept only at the start of each stage of
    this many steps, and worked out again for the stage that is being read.
#}
{% macro _stage_size() -%}
    64
{%- endmacro %}

{% macro _last_stage(predicted) -%}
    (({{ _last_step(predicted) }} - 1) // {{ _stage_size() }})
{%- endmacro %}

{% macro _last_step_of_stage(predicted) -%}
    least((stage + 1) * {{ _stage_size() }}, {{ _last_step(predicted) }})
{%- endmacro %}

{% macro _steps_of_stage(predicted) -%}
    generate_series(stage * {{ _stage_size() }} + 1, {{ _last_step_of_stage(predicted) }})
{%- endmacro %}

{# The column `checkpoints`: the blocks' bits before each stage, in one flat list with the last stage first. #}
{% macro subsequence_checkpoints(predicted) -%}
    list_reduce(
        range({{ _last_stage(predicted) }}),
        lambda saved, stage: list_reduce(
            {{ _steps_of_stage(predicted) }}, lambda state, step: {{ _next_column(predicted) }}, saved
        ) || saved,
        {{ _first_column() }}
    ) as checkpoints
{%- endmacro %}

{# The blocks' bits after every step of `stage`, in one flat list with the last step first. #}
{% macro _history_of_stage(predicted) -%}
    list_reduce(
        {{ _steps_of_stage(predicted) }},
        lambda state, step: {{ _next_column(predicted) }} || state,
        list_transform(
            blocks, lambda tokens, block: checkpoints[({{ _last_stage(predicted) }} - stage) * len(blocks) + block]
        )
    )
{%- endmacro %}

{#
    The reference's places in the one LCS that rouge-score picks, in a row that has `subsequence_checkpoints`.
    From the end, it takes equal tokens, and otherwise passes over reference tokens for as long as that keeps
    the LCS's length. So a step finds the highest open place of the current block that matches or has a
    0 bit, or else moves down a block.

    The walk is a list: the current block, its number of open places, and then the places taken.
#}
{% macro subsequence_places(reference, predicted) -%}
    {%- set bits = 'history[(steps_back - 1) * len(blocks) + walk[1]]' -%}
    {%- set open = '(' ~ _full_block() ~ ' >> (' ~ _block_size() ~ ' - walk[2])::ubigint)' -%}
    {%- set stops = '(' ~ _matching_places(predicted, 'walk[1]') ~ ' | ~' ~ bits ~ ') & ' ~ open -%}
    {%- set place = '(walk[1] - 1) * ' ~ _block_size() ~ ' + stop' -%}
    {#- Binary digits are counted, since `log2` would round. -#}
    {%- set highest_stop = "strlen(ltrim(bin(" ~ stops ~ "), '0'))" -%}
    list_reduce(
        generate_series({{ _last_stage(predicted) }}, 0, -1),
        lambda walked, stage: {% call let('history', _history_of_stage(predicted)) %}list_reduce(
            list_reverse({{ _steps_of_stage(predicted) }}),
            lambda walk, step, steps_back: {% call let('stop', highest_stop) %}case
                when walk[1] = 0 then walk
                when stop = 0 then [walk[1] - 1, {{ _block_size() }}] || walk[3:]
                when {{ reference }}[{{ place }}] = {{ predicted }}[step - walk[1] + 1]
                    then [walk[1], stop - 1, {{ place }}] || walk[3:]
                else [walk[1], stop] || walk[3:]
            end{% endcall %},
            walked[:2]
        ){% endcall %} || walked[3:],
        [len(blocks), {{ _block_size() }}]
    )[3:]
{%- endmacro %}
