{{ sum_by_slice(ref('disambiguation_statistics'), source('lake', 'disambiguation')) }}
