{{ sum_by_slice(ref('translation_statistics'), source('lake', 'translation')) }}
