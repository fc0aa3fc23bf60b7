{{ label_metrics(ref('classification_sums'), one_per_example=true) }}
