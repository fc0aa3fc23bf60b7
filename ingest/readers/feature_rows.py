"""What is known of a row of features without pyarrow, which a provider's own environment may lack."""

# Where the row holds the task's own input.
INPUT = "evallake_input"
