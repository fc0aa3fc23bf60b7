import json
import sys

from inspect_ai import Task, eval
from inspect_ai.dataset import FieldSpec, json_dataset
from inspect_ai.model import get_model
from inspect_ai.scorer import match

gold, url = sys.argv[1:]
task = Task(dataset=json_dataset(gold, FieldSpec(input="text", target="label")), scorer=match())
model = get_model("openai-api/local/mock", base_url=url, api_key="none")
[log] = eval(task, model=model, display="none")
print(json.dumps({"accuracy": log.results.scores[0].metrics["accuracy"].value}))
