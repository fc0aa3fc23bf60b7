"""Each task has a test that compares all its figures with a reference's, and that plain `make test` runs."""

import inspect
from importlib import import_module

import pytest

from evallake.warehouse.tasks import MEASUREMENT_NAMES, TASK_NAMES

# The module in this folder, and the test in it.
REFERENCE_TESTS = {
    "binary": ("scores", "binary_equals_scikit_learn_with_ties"),
    "classification": ("scores", "classification_with_probabilities_is_ranked_and_calibrated"),
    "decision": ("decisions", "generated_runs_agree_with_numpy_in_every_slice"),
    "dependencyparsing": ("words", "random_treebanks_equal_the_ud_scorer"),
    "disambiguation": ("redfm_tasks", "pairs_equal_scikit_learn"),
    "entity_extraction": ("redfm_tasks", "mentions_equal_a_multiset_count"),
    "extraction": ("extraction", "random_records_equal_a_plain_reference_in_any_order"),
    "generation": ("generation", "lm_evals_rules_on_random_replies"),
    "imageclassification": ("labels", "scores_rank_as_in_scikit_learn"),
    "languagedetection": ("labels", "languages_score_as_in_scikit_learn"),
    "latency": ("latency", "statistics_and_intervals_equal_numpys_and_scipys"),
    "multilabel": ("scores", "multilabel_equals_scikit_learn"),
    "multiplechoice": ("multiplechoice", "each_accuracy_is_numpys_argmax"),
    "ner": ("entities", "random_tags_equal_seqeval"),
    "parse": ("parse", "random_pages_equal_the_official_rules"),
    "pos": ("words", "random_tags_equal_scikit_learn"),
    "preference": ("judges", "random_verdicts_in_both_orders_equal_numpy_and_scikit_learn"),
    "questionanswering": ("answers", "random_answers_equal_the_squad_scorer"),
    "rating": ("judges", "labels_correct_the_judge_as_ppi_py_does_from_a_column_or_a_file"),
    "redaction": ("redaction", "each_document_equals_scipy_on_nested_crossing_and_repeated_spans"),
    "regression": ("scores", "regression_equals_scikit_learn_and_scipy"),
    "relation_extraction": ("redfm_tasks", "relations_equal_a_multiset_count"),
    "retrieval": ("retrieval", "each_query_has_the_figures_of_pytrec_eval"),
    "speechrecognition": ("edits", "awkward_text_scores_as_in_jiwer"),
    "spellcheck": ("labels", "exact_labels_score_as_in_scikit_learn"),
    "summarization": ("rouge", "a_runs_figures_are_the_means_of_rouge_scores"),
    "translation": ("translation", "awkward_text_scores_as_in_sacrebleu"),
    "wordsegmentation": ("words", "random_treebanks_equal_the_ud_scorer"),
}


@pytest.mark.parametrize("task", [*TASK_NAMES, *MEASUREMENT_NAMES])
def test_the_task_has_a_reference_test_that_needs_no_data_and_is_not_slow(task):
    assert task in REFERENCE_TESTS, "Write a test that calls assert_every_figure, and list it here."
    module = import_module(f"tests.dbt.test_{REFERENCE_TESTS[task][0]}")
    test = getattr(module, f"test_{REFERENCE_TESTS[task][1]}")
    assert "assert_every_figure(" in inspect.getsource(test)
    assert "data" not in inspect.signature(test).parameters
    assert not hasattr(module, "pytestmark")
    assert {mark.name for mark in getattr(test, "pytestmark", [])} <= {"parametrize"}
