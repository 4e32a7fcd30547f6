import os
from pathlib import Path

import matplotlib
import pytest
from hypothesis import HealthCheck, settings

matplotlib.use("Agg")
settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, suppress_health_check=[*HealthCheck]
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_folder():
    if not os.environ.get("MIXTREES_DATA"):
        pytest.skip("MIXTREES_DATA does not name the folder of public data")
    return Path(os.environ["MIXTREES_DATA"])
