import pytest

from tests.support import differential, spark_refusals


@pytest.fixture(autouse=True)
def engine(request, monkeypatch):
    """Under `--on-spark`, the differential tests check the Spark forms."""
    if request.config.getoption("--on-spark"):
        monkeypatch.setattr(differential, "ENGINE", "spark")
        monkeypatch.setattr(differential, "LISTED_REFUSAL", spark_refusals.listed_for_translation(request.node.name))
