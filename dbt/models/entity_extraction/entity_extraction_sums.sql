{{ sum_by_slice(ref('entity_extraction_statistics'), source('lake', 'entity_extraction')) }}
