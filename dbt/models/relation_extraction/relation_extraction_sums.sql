{{ sum_by_slice(ref('relation_extraction_statistics'), source('lake', 'relation_extraction')) }}
