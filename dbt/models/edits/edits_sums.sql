{{ sum_by_slice(ref('edits_statistics'), source('lake', 'edits')) }}
