"""Real Spark. Stages written in SQL stand in for Spark NLP's annotators, with the same column layout."""

import shutil
import sys

import pytest

pytest.importorskip("pyspark", reason="PySpark comes only with EXTRAS")

from pyspark.ml import Pipeline, PipelineModel, Transformer
from pyspark.ml.classification import DecisionTreeClassifier, NaiveBayes
from pyspark.ml.feature import (
    CountVectorizer,
    IndexToString,
    SQLTransformer,
    StringIndexer,
    Tokenizer,
    VectorAssembler,
)
from pyspark.sql import SparkSession, functions

import evallake
from evallake.providers.spark.annotations import TASKS, Row

pytestmark = pytest.mark.slow


REVIEWS = [
    ("good film", "up"),
    ("bad film", "down"),
    ("good plot", "up"),
    ("bad plot", "down"),
    ("bad", "up"),
]
WORDS = r"regexp_extract_all(text, '\\w+|[^\\w\\s]', 0)"


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    if not shutil.which("java"):
        pytest.skip("Spark needs Java, which is not installed")
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("spark")),
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        with SparkSession.builder.master("local[2]").config(map=settings).getOrCreate() as session:
            yield session


def table(spark, rows, *names):
    return spark.createDataFrame(rows, list(names))


class Annotator(Transformer):
    """Annotates each of the text's words, which must be distinct, with the SQL expression `result`."""

    def __init__(self, column, kind, result="word"):
        super().__init__()
        self.column, self.kind, self.result = column, kind, result

    def _transform(self, frame):
        annotation = f"""named_struct(
            'annotatorType', '{self.kind}', 'begin', instr(text, word) - 1,
            'end', instr(text, word) + length(word) - 2, 'result', {self.result},
            'metadata', map('head', string(at)), 'embeddings', array(0f))"""
        annotations = functions.expr(f"transform({WORDS}, (word, at) -> {annotation})")
        return frame.withColumn(
            self.column, annotations.alias(self.column, metadata={"annotatorType": self.kind})
        )


def annotating():
    capitals = "if(word rlike '^[A-Z]', 'B-X', 'O')"
    return PipelineModel(
        [
            Annotator("token", "token"),
            Annotator("weak", "named_entity", "'O'"),
            Annotator("ner", "named_entity", capitals),
            Annotator("heads", "dependency"),
            Annotator("relations", "labeled_dependency", "'dep'"),
        ]
    )


@pytest.fixture(scope="module")
def classifier(spark):
    stages = [
        StringIndexer(inputCol="label", outputCol="class"),
        Tokenizer(inputCol="text", outputCol="words"),
        CountVectorizer(inputCol="words", outputCol="features"),
        NaiveBayes(labelCol="class"),
    ]
    return Pipeline(stages=stages).fit(table(spark, REVIEWS, "text", "label"))


def test_class_numbers_are_read_as_the_names_that_they_index(spark, classifier):
    report = evallake.evaluate(
        classifier, table(spark, REVIEWS, "text", "label"), task="classification", save="a"
    )
    assert (report.overall["accuracy"], report.scored_columns) == (0.8, ["prediction"])
    predicted = evallake.sql("select prediction from predictions order by example_index")[0].to_pylist()
    assert predicted == ["up", "down", "up", "down", "down"]


def test_other_data_and_another_text_column(classifier):
    named = IndexToString(inputCol="prediction", outputCol="name", labels=classifier.stages[0].labels)
    data = [{"review": text, "text": "bad", "label": label, "prediction": 0} for text, label in REVIEWS]
    report = evallake.evaluate(
        PipelineModel([classifier, named]), data, task="classification", text_col="review"
    )
    assert (report.overall["accuracy"], report.scored_columns) == (0.8, ["name"])


def test_feature_columns_and_vectors(spark):
    data = table(spark, [(0.0, 5, 0), (1.0, 5, 1), (0.1, 6, 0), (0.9, 6, 1)], "a", "b", "label")
    model = Pipeline(
        stages=[VectorAssembler(inputCols=["a", "b"], outputCol="features"), DecisionTreeClassifier()]
    )
    assembler, tree = (fitted := model.fit(data)).stages
    assert evallake.evaluate(fitted, data, task="classification").overall["accuracy"] == 1
    assert evallake.evaluate(tree, assembler.transform(data), task="classification").overall["accuracy"] == 1
    with pytest.raises(evallake.InputError, match=r"(?s)can't be applied.*given are: a\."):
        evallake.evaluate(fitted, data.drop("b"), task="classification")
    with pytest.raises(evallake.InputError, match="not fitted"):
        evallake.evaluate(model, data, task="classification")


def test_the_last_column_of_the_tasks_type_is_scored_unless_another_is_named(spark):
    data = table(spark, [("Ada likes Paris.", ["B-X", "O", "B-X", "O"])], "text", "label")
    last = evallake.evaluate(annotating(), data, task="ner")
    named = evallake.evaluate(annotating(), data, task="ner", predicted_col="weak")
    assert (last.scored_columns, last.overall["f1"]) == (["ner"], 1)
    assert (named.scored_columns, named.overall["recall"]) == (["weak"], 0)
    with pytest.raises(evallake.InputError, match='Did you mean "weak"'):
        evallake.evaluate(annotating(), data, task="ner", predicted_col="week")
    with pytest.raises(evallake.InputError, match=r'type "pos".*--predicted-col'):
        evallake.evaluate(annotating(), data, task="pos")


def test_a_column_that_the_data_brought_is_not_the_pipelines(spark):
    data = Annotator("old", "named_entity", "'O'").transform(
        table(spark, [("Ada", ["B-X"])], "text", "label")
    )
    with pytest.raises(evallake.InputError, match="named_entity"):
        evallake.evaluate(Annotator("token", "token"), data, task="ner")


def test_annotations_without_column_metadata_tell_their_own_type(spark):
    statement = (
        "select *, array(named_struct('annotatorType', 'language', 'result', 'en')) as found from __THIS__"
    )
    data = [{"text": "a", "label": "en"}]
    report = evallake.evaluate(SQLTransformer(statement=statement), data, task="languagedetection")
    assert (report.scored_columns, report.overall["accuracy"]) == (["found"], 1)


def test_tags_follow_offsets_where_the_pipeline_tokenizes_differently(spark):
    data = [{"tokens": ["(Ada)", "isn't", "Bob"], "label": ["B-X", "O", "B-X"]}]
    assert evallake.evaluate(annotating(), data, task="ner").overall["f1"] == 1


def test_a_row_of_the_wrong_length_costs_that_row_alone(spark):
    data = [{"text": "a b.", "label": ["0:dep", "1:dep", "2:dep"]}, {"text": "c d", "label": ["0:dep"]}]
    report = evallake.evaluate(annotating(), data, task="dependencyparsing")
    assert report.scored_columns == ["heads", "relations"]
    assert report.overall["uas"] > 0.7 and report.counts == {"failures_invalid": 1}


def test_a_row_that_raises_or_is_dropped_counts_against_the_pipeline(spark):
    class Fussy(Transformer):
        def _transform(self, frame):
            label = functions.expr("if(text = 'boom', raise_error('no such word'), text)")
            return frame.where("text != 'skip'").withColumn("prediction", label)

    data = [{"text": text, "label": text} for text in ("a", "skip", "b", "boom")]
    report = evallake.evaluate(Fussy(), data, task="classification")
    assert report.overall["accuracy"] == 0.5
    assert report.counts == {"failures_error": 1, "failures_rejected": 1}
    with pytest.raises(evallake.ProviderError, match=r"row after row.*no such word"):
        evallake.evaluate(Fussy(), [data[3] | {"n": n} for n in range(9)], task="classification")


def test_throughput_has_a_rate_for_each_annotation_column(spark):
    data = table(spark, [("Ada likes Paris.",), ("",)], "text")
    report = evallake.throughput(annotating(), data, task="ner", trials=2)
    assert [(rate.output, rate.annotator_type, rate.total_items) for rate in report.rates[:4]] == [
        ("rows", None, 4),
        ("token", "token", 8),
        ("weak", "named_entity", 8),
        ("ner", "named_entity", 8),
    ]


def test_a_spark_table_is_data_for_any_provider(spark):
    data = table(spark, [("a", "A"), ("b", "c")], "text", "label")
    assert (
        evallake.evaluate(lambda texts: map(str.upper, texts), data, task="spellcheck").overall["accuracy"]
        == 0.5
    )


def read(task, text, *columns):
    names = ("begin", "end", "result", "metadata")
    annotations = [[dict(zip(names, each, strict=False)) for each in column] for column in columns]
    return TASKS[task][1](Row(annotations, text, None))


def test_every_annotation_of_a_row_is_read():
    assert read("spellcheck", "teh caat.", [(0, 2, "the"), (4, 7, "cat"), (8, 8, ".")]) == "the cat."
    assert read("translation", "", [(0, 3, "Eins."), (5, 8, "Zwei.")]) == "Eins. Zwei."
    heads = [(0, 0, "", {"head": head, "sentence": sentence}) for head, sentence in ("00", "21", "01")]
    assert read("dependencyparsing", "", heads, [(0, 0, "x")] * 3) == ["0:x", "3:x", "0:x"]


def test_offsets_from_the_jvm_become_code_points():
    assert read("wordsegmentation", "😀 ab", [(0, 1, "😀"), (3, 4, "ab")]) == ["0:0", "2:3"]
    assert read("redaction", "😀 ab", [(3, 4, "ab", {"entity": "X"})]) == [(2, 4, "X")]


def test_an_images_result_ranks_first_whatever_its_metadata_holds():
    scores = {"Some(hen)": "0.1", "Some(mode)": "0.2", "height": "224", "origin": "a.jpg", "None": "0.9"}
    assert read("imageclassification", "", [(0, 0, "tiger", scores)]) == ["tiger", "mode", "hen"]


def test_a_pretrained_pipeline_of_spark_nlp_is_run_through_its_model(spark):
    holder = {"__module__": "sparknlp.pretrained.pretrained_pipeline", "model": annotating()}
    data = [{"text": "Ann ran", "label": ["B-X", "O"]}]
    expected = evallake.evaluate(annotating(), data, task="ner")
    assert evallake.evaluate(type("PretrainedPipeline", (), holder)(), data, task="ner") == expected
