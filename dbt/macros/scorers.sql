{#
    The scorers. Each has a source of its name, and the models `<scorer>_statistics`, `_sums` and `_metrics`.

    An entry says how `outcomes` judges one example. `totals` names statistics, whose sums over the example become
    columns. The rest are SQL over those and `has_prediction`, and are null if left out: `score`, the headline;
    `is_lower_better`; `is_correct`; and `loss`, by which examples are ordered from the worst, with its `loss_name`.
    The last three may use `score`.
#}
{% macro scorers() -%}
    {{ return({
        'answers': {
            'totals': ['exact_match', 'f1'],
            'score': 'f1',
            'is_correct': 'exact_match = 1',
            'loss': '1 - score',
            'loss_name': "'1 − f1'"
        },
        'binary': {
            'totals': ['tp', 'fp', 'fn', 'tn', 'brier', 'misranking'],
            'score': ratio('tp + tn', 'tp + fp + fn + tn'),
            'is_correct': 'score = 1',
            'loss': 'brier + misranking',
            'loss_name': "if(misranking > 0, 'how far its score leans the wrong way', 'squared error')"
        },
        'classification': _one_label_headline(),
        'decision': _one_label_headline(),
        'dependencyparsing': {
            'totals': ['las_correct', 'gold_words', 'predicted_words'],
            'score': 'coalesce(' ~ word_f1('las_correct', 'gold_words', 'predicted_words') ~ ', 1)',
            'is_correct': 'has_prediction and score = 1',
            'loss': 'gold_words - las_correct',
            'loss_name': "'words with a wrong arc'"
        },
        'disambiguation': {'totals': ['fp', 'fn'], 'loss': 'fp + fn', 'loss_name': "'misses and false alarms'"},
        'edits': {
            'totals': ['word_edits', 'reference_words'],
            'score': 'coalesce(' ~ error_rate('word_edits', 'reference_words') ~ ', 0)',
            'is_lower_better': 'true',
            'is_correct': 'has_prediction and score = 0',
            'loss': 'word_edits',
            'loss_name': "'word edits'"
        },
        'entity_extraction': _matching_headline('exact_'),
        'extraction': dict(
            _matching_headline(),
            totals=['tp', 'fp', 'fn', 'valid', 'record_correct'],
            score='coalesce(' ~ f1() ~ ', valid)',
            is_correct='record_correct = 1'
        ),
        'generation': {
            'totals': ['correct', 'graded'],
            'score': ratio('correct', 'graded'),
            'is_correct': 'score = 1',
            'loss': '1 - score'
        },
        'imageclassification': _one_label_headline(),
        'imported': {
            'score': 'logged_score',
            'is_lower_better': 'is_logged_error',
            'is_correct': 'if(not is_logged_error and score in (0, 1), score = 1, null)',
            'loss': 'if(is_logged_error, score, 1 - score)',
            'loss_name': "if(is_logged_error, 'score', '1 − score')"
        },
        'latency': {},
        'multilabel': dict(_matching_headline(), score='coalesce(' ~ f1() ~ ', has_prediction::int)'),
        'multiplechoice': _one_label_headline(),
        'ner': _matching_headline(),
        'parse': {
            'totals': ['type_failed'],
            'score': 'pass_rate',
            'is_correct': 'has_prediction and score = 1',
            'loss': 'type_failed',
            'loss_name': "'failed tests'"
        },
        'pos': {
            'totals': ['tp', 'fp', 'fn', 'predicted_words'],
            'score': 'coalesce(' ~ word_f1('tp', 'tp + fn', 'predicted_words') ~ ', 1)',
            'loss': 'fp + fn',
            'loss_name': "'misses and false alarms'"
        },
        'preference': judged_headline(),
        'rating': judged_headline(),
        'redaction': _matching_headline('coverage_'),
        'regression': {
            'totals': ['absolute_error'],
            'score': 'absolute_error',
            'is_lower_better': 'true',
            'loss': 'absolute_error',
            'loss_name': "'absolute error'"
        },
        'relation_extraction': _matching_headline(),
        'retrieval': {
            'totals': ['ndcg@10'],
            'score': '"ndcg@10"',
            'loss': '1 - score',
            'loss_name': "'1 − ndcg@10'"
        },
        'rouge': {'totals': ['rougeL'], 'score': 'rougeL', 'loss': '1 - score', 'loss_name': "'1 − rougeL'"},
        'translation': _translation_headline(),
        'wordsegmentation': _matching_headline()
    }) }}
{%- endmacro %}

{# The scorers that give each example one label, as SQL. #}
{% macro one_label_scorers() -%}
    ('classification', 'imageclassification', 'decision', 'multiplechoice')
{%- endmacro %}

{# The entry of a scorer with one label an example. The more confident a wrong decision, the greater its loss. #}
{% macro _one_label_headline() -%}
    {{ return({
        'totals': ['tp', 'fn', 'brier'],
        'score': ratio('tp', 'tp + fn'),
        'is_correct': 'score = 1',
        'loss': 'fn * (1 + brier)'
    }) }}
{%- endmacro %}

{# An example is right when it has no miss and no false alarm among the statistics with this prefix. #}
{% macro _matching_headline(prefix='') -%}
    {{ return({
        'totals': [prefix ~ 'tp', prefix ~ 'fp', prefix ~ 'fn'],
        'score': 'coalesce(' ~ f1(prefix) ~ ', 1)',
        'is_correct': 'has_prediction and score = 1',
        'loss': prefix ~ 'fp + ' ~ prefix ~ 'fn',
        'loss_name': "'misses and false alarms'"
    }) }}
{%- endmacro %}

{# A reference of r tokens has about 4r - 6 n-grams, so an output's loss gains nothing by its being short. #}
{% macro _translation_headline() -%}
    {%- set matches = ['matches_1', 'matches_2', 'matches_3', 'matches_4'] -%}
    {%- set predicted = ['predicted_1', 'predicted_2', 'predicted_3', 'predicted_4'] -%}
    {{ return({
        'totals': matches + predicted + ['reference_tokens'],
        'score': 'bleu',
        'loss': '1 - (' ~ matches | join(' + ') ~ ') / greatest('
            ~ predicted | join(' + ') ~ ', 4 * reference_tokens - 6, 1)',
        'loss_name': "'share of n-grams unmatched'"
    }) }}
{%- endmacro %}

{# One field of the headlines above, for a row with the column `scorer`. #}
{% macro headline(field) -%}
    case scorer
        {%- for name, given in scorers().items() if field in given %}
        when '{{ name }}' then {{ given[field] }}
        {%- endfor %}
    end
{%- endmacro %}
