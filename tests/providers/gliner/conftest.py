from functools import cache

import pytest

from evallake.ingest.extras import is_installed


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    """A function from `encoder`, `gliner`, `span` or `boundary` to a folder, built on first use."""
    if not is_installed("gliner"):
        pytest.skip('the extra "gliner" is not installed')
    import torch

    from tests.providers.gliner import tiny

    @cache
    def build(kind):
        folder = tmp_path_factory.mktemp(kind)
        if kind == "encoder":
            return tiny.build_encoder(folder)
        if kind == "gliner":
            return tiny.build_gliner(build("encoder"), folder)
        return tiny.build_gliner2(build("encoder"), folder, kind)

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield build
    torch.set_num_threads(threads)
