import subprocess
import sys
from pathlib import Path

import joblib
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import evallake

TEXTS = pd.DataFrame(
    {"text": ["good film", "bad film", "good plot", "bad plot"], "label": ["up", "down"] * 2}
)
IRIS = load_iris(as_frame=True).frame.rename(columns={"target": "label"})
MEASURES = IRIS.drop(columns="label")


def text_model(table=TEXTS):
    return make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(table["text"], table["label"])


def stump(features):
    return DecisionTreeClassifier(max_depth=2, random_state=0).fit(features, IRIS["label"])


def test_a_text_pipeline_scores_as_scikit_learn_scores_it(data):
    def read(name):
        lines = (data / f"sentiment-sentences/{name}_labelled.txt").read_text().strip().split("\n")
        return pd.DataFrame([line.rsplit("\t", 1) for line in lines], columns=["text", "label"])

    model, test = text_model(read("yelp").astype({"label": int})), read("amazon_cells")
    expected = f1_score(test["label"].astype(int), model.predict(test["text"]), average="macro")
    assert evallake.evaluate(model, test, task="classification").overall["macroF1"] == pytest.approx(expected)


@pytest.mark.parametrize("fitted_on", [MEASURES, MEASURES.to_numpy()], ids=["frame", "array"])
def test_feature_columns_are_read_from_a_frame_or_a_csv_file(fitted_on):
    model = stump(fitted_on)
    IRIS.to_csv("iris.csv", index_label="id")
    for table in (IRIS, "iris.csv"):
        report = evallake.evaluate(model, table, task="classification")
        assert report.overall["accuracy"] == model.score(fitted_on, IRIS["label"]) == 0.96
    assert evallake.throughput(model, MEASURES, task="classification").rates[0].total_items == 750


def test_a_csv_file_may_spell_its_header_and_its_gaps_as_people_do():
    gapped = IRIS.mask((IRIS == 0.2) & (IRIS.index % 2 == 0)[:, None])
    gapped.rename(columns=str.upper).to_csv("iris.csv", index=False, na_rep="n/a", sep=";", decimal=",")
    model = stump(gapped[MEASURES.columns])
    report = evallake.evaluate(model, "iris.csv", task="classification")
    assert report.overall["accuracy"] == model.score(gapped[MEASURES.columns], IRIS["label"])
    assert not report.counts


def test_a_column_of_vectors_is_named_with_an_option():
    table = pd.DataFrame({"vector": MEASURES.to_numpy().tolist(), "source": "x", "label": IRIS["label"]})
    model = stump(MEASURES.to_numpy())
    with pytest.raises(evallake.InputError, match=r"fitted on 4 features.*offers 5.*features=a,b"):
        evallake.evaluate(model, table, task="classification")
    report = evallake.evaluate(model, table, task="classification", options={"features": "vector"})
    assert report.overall["accuracy"] == 0.96


def test_an_estimator_that_was_fitted_on_the_gold_is_not_given_it():
    encoder = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["label"]))
    cheat = make_pipeline(encoder, LogisticRegression()).fit(IRIS, IRIS["label"])
    assert cheat.score(IRIS, IRIS["label"]) == 1
    assert evallake.evaluate(cheat, IRIS, task="classification").overall["accuracy"] < 0.5


@pytest.mark.parametrize(
    ("model", "said"),
    [
        (LogisticRegression(), "not fitted"),
        (TfidfVectorizer().fit(TEXTS["text"]), "no `predict`"),
        (text_model()[-1], "starts with its vectorizer"),
        (stump(MEASURES), 'reads the column "sepal length'),
    ],
)
def test_an_estimator_that_cannot_read_the_data_is_refused(model, said):
    with pytest.raises(evallake.InputError, match=said):
        evallake.evaluate(model, TEXTS, task="classification")


def test_a_run_is_reused_only_while_the_model_and_its_features_stay_the_same():
    def saved(model, table):
        joblib.dump(model, "model.joblib")
        return evallake.evaluate("mine.py:model", table, task="classification", save="a", reuse=True).run_id

    Path("mine.py").write_text("import joblib\nmodel = joblib.load('model.joblib')\n")
    model = stump(MEASURES)
    first, again = saved(model, IRIS), saved(model, IRIS)
    others = saved(stump(MEASURES * 2), IRIS), saved(model, (MEASURES + 1).assign(label=IRIS["label"]))
    assert first == again and len({first, *others}) == 3


def test_a_function_is_run_without_importing_any_model_library():
    script = (
        "import sys, evallake\n"
        "evallake.evaluate(lambda texts: texts, [{'text': 'a', 'label': 'a'}], task='classification')\n"
        "assert not {'sklearn', 'spacy', 'pyspark', 'torch', 'openai'} & set(sys.modules)\n"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
