{{ sum_by_slice(ref('ner_statistics'), source('lake', 'ner')) }}
