{{ sum_by_slice(ref('wordsegmentation_statistics'), source('lake', 'wordsegmentation')) }}
