{{ sum_by_slice(ref('imageclassification_statistics'), source('lake', 'imageclassification')) }}
