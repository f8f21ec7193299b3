import pytest

from tests.support import differential


@pytest.fixture(autouse=True)
def engine(request, monkeypatch):
    """Under `--on-spark`, the differential tests check the Spark forms."""
    if request.config.getoption("--on-spark"):
        monkeypatch.setattr(differential, "ENGINE", "spark")
