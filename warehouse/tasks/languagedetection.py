"""Naming the language of each text. Codes are compared as labels, so `en` is not `eng`."""

from dataclasses import replace

from evallake.warehouse.tasks import classification

TASK = replace(
    classification.TASK,
    name="languagedetection",
    summary="The language of each text, by accuracy and by weighted and macro F1",
    layout=replace(classification.TASK.layout, class_heading="language"),
)
