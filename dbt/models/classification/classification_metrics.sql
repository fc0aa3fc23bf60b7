{{ label_metrics(ref('classification_sums')) }}
