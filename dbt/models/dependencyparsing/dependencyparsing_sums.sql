{{ sum_by_slice(ref('dependencyparsing_statistics'), source('lake', 'dependencyparsing')) }}
