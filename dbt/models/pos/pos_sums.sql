{{ sum_by_slice(ref('pos_statistics'), source('lake', 'pos')) }}
