{{ sum_by_slice(ref('answers_statistics'), source('lake', 'answers')) }}
