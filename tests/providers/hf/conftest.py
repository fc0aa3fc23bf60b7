import pytest

from evallake.providers.building import build_provider
from evallake.providers.harness import answer, loaded


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    """torch's threads spin while they wait for each other, which starves the other test processes."""
    torch = pytest.importorskip("torch")
    pytest.importorskip("transformers")
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture
def predict():
    """A model's outputs, in the order of the inputs."""

    def run(task, model, inputs, **options):
        provider = build_provider(f"hf:{model}", task, options)
        outputs = {}
        with loaded(provider, "the model"):
            for batch in answer(provider, inputs):
                outputs.update(zip(batch.positions, batch.outputs, strict=True))
        return provider.read(inputs, [outputs[at] for at in range(len(inputs))])

    return run
