import pytest


@pytest.fixture(scope="module", autouse=True)
def local_store():
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        yield
