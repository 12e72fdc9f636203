from tests.pipeline.conftest import local_store  # noqa: F401
