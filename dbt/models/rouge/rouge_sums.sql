{{ sum_by_slice(ref('rouge_statistics'), source('lake', 'rouge')) }}
