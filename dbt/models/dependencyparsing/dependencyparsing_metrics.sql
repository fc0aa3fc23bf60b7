with totals as (
    {{ totals(ref('dependencyparsing_sums'), [
        'gold_words', 'predicted_words', 'uas_correct', 'las_correct',
        'gold_content_words', 'predicted_content_words', 'clas_correct'
    ]) }}
)

{{ metric_rows('totals', counts={
    'support': 'gold_words',
    'predicted_words': 'predicted_words',
    'gold_content_words': 'gold_content_words',
    'predicted_content_words': 'predicted_content_words'
}) }}
{% for name, words in [('uas', 'words'), ('las', 'words'), ('clas', 'content_words')] %}
    union all
    {{ metric_rows(
        'totals',
        scores={
            name: word_f1_share(name ~ '_correct', 'gold_' ~ words, 'predicted_' ~ words),
            name ~ '_precision': share(name ~ '_correct', 'predicted_' ~ words),
            name ~ '_recall': share(name ~ '_correct', 'gold_' ~ words)
        },
        counts={name ~ '_correct': name ~ '_correct'}
    ) }}
{% endfor %}
