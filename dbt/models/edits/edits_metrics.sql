with totals as (
    {{ totals(ref('edits_sums'), [
        'reference_words', 'word_edits', 'cer_examples', 'reference_chars', 'char_edits',
        'aligned_examples', 'substitutions', 'deletions', 'insertions'
    ]) }}
)

{{ metric_rows(
    'totals',
    errors={'wer': {'value': error_rate('word_edits', 'reference_words'), 'denominator': 'reference_words'}},
    counts={'support': 'examples', 'word_edits': 'word_edits', 'reference_words': 'reference_words'}
) }}
union all
{{ metric_rows(
    'totals',
    errors={'cer': {'value': error_rate('char_edits', 'reference_chars'), 'denominator': 'reference_chars'}},
    counts={'char_edits': 'char_edits', 'reference_chars': 'reference_chars'},
    where='cer_examples > 0'
) }}
union all
{{ metric_rows(
    'totals',
    counts={'substitutions': 'substitutions', 'deletions': 'deletions', 'insertions': 'insertions'},
    where='aligned_examples > 0'
) }}
