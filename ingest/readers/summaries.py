"""Documents and their reference summaries."""

from evallake.ingest.readers.texts import ReferencesReader


class SummariesReader(ReferencesReader):
    """Also knows the column names of the usual summarization datasets."""

    text_names = (*ReferencesReader.text_names, "document", "article", "dialogue")
    label_names = (*ReferencesReader.label_names, "summary", "highlights")
    prediction_names = (*ReferencesReader.prediction_names, "summary_text")
