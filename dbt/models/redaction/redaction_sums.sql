{{ sum_by_slice(ref('redaction_statistics'), source('lake', 'redaction')) }}
