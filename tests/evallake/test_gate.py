import pytest

import evallake
from benchmarks.populations import examples
from tests.comparing import labels, saved

pytestmark = pytest.mark.slow


GATE = ("compare", "old", "new", "--fail-on-regression")


def save_with_time_outs(name, timed_out, wrong=(), count=300):
    def model(texts):
        answers = ["ab"[(int(text) + (int(text) in wrong)) % 2] for text in texts]
        return [
            evallake.Failure("Too slow.", "timeout") if int(text) in timed_out else answer
            for text, answer in zip(texts, answers, strict=True)
        ]

    gold = [{"id": f"e{n}", "text": str(n), "label": "ab"[n % 2]} for n in range(count)]
    evallake.evaluate(model, gold, task="classification", save=name)


def test_a_baseline_that_timed_out_vouches_for_no_candidate(cli):
    save_with_time_outs("old", range(0, 300, 3))
    save_with_time_outs("new", (), wrong=range(0, 300, 10))
    error = cli(*GATE, status=1)
    assert "accuracy is INCONCLUSIVE" in error and "100 example(s)" in error
    assert "better" not in cli("compare", "old", "new")
    assert "significantly worse (1.0000 to 0.9000" in cli(*GATE, "--answered", status=1)


def test_a_few_missing_answers_hide_no_loss_and_stop_no_good_candidate():
    baseline = [row | {"prediction": None} if n < 12 else row for n, row in enumerate(labels((), 300))]
    saved(baseline, labels(range(100, 110), 300))
    hidden = evallake.compare("old", "new")
    assert hidden["accuracy"]["delta"] > 0 and [row["verdict"] for row in hidden.verdicts] == ["inconclusive"]
    evallake.evaluate(data=labels({100}, 300), task="classification", save="good")
    assert evallake.compare("old", "good").passed


def test_what_neither_run_answered_hides_nothing_and_the_candidates_failures_count():
    save_with_time_outs("old", range(0, 300, 3))
    save_with_time_outs("whole", ())
    assert evallake.compare("old", "old").passed
    assert [row["verdict"] for row in evallake.compare("whole", "old").verdicts] == ["regressed"]


def test_a_class_that_the_gold_lacks_is_not_gated(cli):
    saved([labels(())[0] | {"prediction": "I cannot answer"}, *labels(())[1:]], labels(()))
    assert "3 tests" in cli(*GATE, "--by", "class")


def test_alpha_is_the_level_of_the_tables_and_their_intervals_too(cli):
    saved(labels(range(5)), labels(range(100, 116)))
    usual, strict = cli("compare", "old", "new"), cli(*GATE, "--alpha", "0.01")
    assert "  worse" in usual and "95% interval" in usual
    assert "  worse" not in strict and "99% interval" in strict and "95%" not in strict
    wide, narrow = (evallake.compare("old", "new", alpha=alpha)["accuracy"] for alpha in (0.01, 0.05))
    assert wide["ci_low"] < narrow["ci_low"] < narrow["ci_high"] < 0 <= wide["ci_high"]


def test_min_and_max_gate_the_candidates_own_value(cli):
    saved(labels(range(20)), labels(range(20)))
    assert "accuracy passes: it is 0.9000, and its minimum is 0.9" in cli(
        "compare", "old", "new", "--min", "accuracy=0.9"
    )
    assert "macroF1 FAILS" in cli("compare", "old", "new", "--min", "macroF1=0.91", status=1)
    for flag, limit, message in [
        ("--min", "acuracy=0.9", 'Did you mean "accuracy"'),
        ("--min", "accuracy=nan", "must be a number"),
        ("--max", "accuracy=0.9", "Use --min"),
        ("--min", "accuracy=90", "write --min accuracy=0.9"),
    ]:
        assert message in cli("compare", "old", "new", flag, limit, status=2)


def test_an_error_has_a_maximum_and_an_undefined_metric_meets_no_limit():
    saved(*[examples("speechrecognition", 30, 0, 0)] * 2, "speechrecognition")
    assert [evallake.compare("old", "new", max={"wer": most}).passed for most in (0.01, 0.9)] == [False, True]
    with pytest.raises(evallake.InputError, match="Use --max"):
        evallake.compare("old", "new", min={"wer": 0.1})
    saved(*[[{"label": ["B-PER"], "prediction": ["O"]}] * 3] * 2, "ner")
    assert not evallake.compare("old", "new", min={"precision": 0}).passed


def test_a_name_that_was_saved_twice_means_its_last_run_without_a_remark(caplog):
    saved(labels(range(20)), labels(range(20)))
    last = evallake.evaluate(data=labels(range(10)), task="classification", save="new")
    caplog.clear()
    with caplog.at_level("INFO", "evallake"):
        assert evallake.compare("old", "new").candidate.run_id == last.run_id
    assert caplog.messages == []


def test_strict_fails_on_one_broken_example_among_many_fixed(cli):
    saved(labels(range(30)), labels({99}))
    cli(*GATE)
    assert "strict FAILS: 1 example(s) broke" in cli("compare", "old", "new", "--strict", status=1)
    assert "strict passes" in cli("compare", "new", "new", "--strict")


def test_changed_examples_are_shown_with_their_input_and_both_answers(cli):
    saved(*(labels(wrong, text="ticket {}".format) for wrong in ({1}, {2})))
    lines = [line.split() for line in cli("compare", "old", "new").splitlines()]
    assert ["e2", "ticket", "2", "a", "a", "b", "1.0000", "0.0000"] in lines
    assert ["e1", "ticket", "1", "b", "a", "b", "0.0000", "1.0000"] in lines


def test_a_tolerance_in_points_is_refused_since_it_would_pass_any_score(cli):
    saved(labels((), 300), labels(range(60), 300))
    assert "One point is 0.01" in cli(*GATE, "--tolerance", "5", status=2)
