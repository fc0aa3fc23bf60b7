sources:
  - name: stopping
    schema: main
    description: Temporary tables, which `evaluate --against` fills after each round of asking.
    tables:
      - {name: baseline_outcomes, description: "The baseline's rows of `outcomes`."}
      - {name: candidate_outcomes, description: "The candidate's, so far."}
      - {name: asking_order, description: "One row per example of the gold, with its `place`, `asked` and `example_count`."}
      - {name: gains, description: The rows of `stopping_gains`.}

models:
  - name: stopping_gains
    description: One row per example that the candidate has answered. Scores run from 0 to 1, and higher is better.
    columns:
      - {name: run_id, description: The candidate.}
      - {name: place, description: "The example's place in the random order, from 1."}
      - {name: asked, description: How many examples had been asked when its round ended.}
      - {name: example_count, description: How many examples the gold has.}
      - {name: baseline, description: "The baseline's headline for the example, as the mean of its samples."}
      - {name: candidate, description: The candidate's.}
      - {name: least_gain, description: "Their difference, had the baseline's errors and time-outs been right."}
      - {name: most_gain, description: "Their difference, with those counted as wrong."}
  - name: stopping_verdicts
    description: One row per round of asking. The first that isn't undecided ends the run.
    columns:
      - {name: run_id, description: The candidate.}
      - {name: asked, description: How many examples have been asked.}
      - {name: example_count, description: How many examples the gold has.}
      - {name: baseline, description: The baseline's headline on those that were asked.}
      - {name: candidate, description: The candidate's.}
      - {name: delta, description: The candidate's minus the baseline's.}
      - {name: verdict, description: "`better`, `worse`, `within tolerance` or `undecided`."}
      - {name: p_value, description: "Two-sided and valid at any time: of a difference beyond the tolerance for that verdict, and else of none."}
