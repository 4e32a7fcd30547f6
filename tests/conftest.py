import os
from pathlib import Path

import browsers
import matplotlib
import pytest
from hypothesis import HealthCheck, settings
from threadpoolctl import threadpool_limits

matplotlib.use("Agg")
settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, suppress_health_check=[*HealthCheck]
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def one_library_thread():
    """Workers share the cores, and threads of BLAS or OpenMP that wait would keep them busy."""
    import sklearn.ensemble  # noqa: F401 (only libraries that are loaded can be limited)

    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for notebooks and commands
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def data_folder():
    if not os.environ.get("MIXTREES_DATA"):
        pytest.skip("MIXTREES_DATA does not name the folder of public data")
    return Path(os.environ["MIXTREES_DATA"])


@pytest.fixture(scope="module")
def chromium():
    with browsers.chromium() as browser:
        yield browser


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def any_page(request, tmp_path_factory):
    if request.param == "chromium":
        yield request.getfixturevalue("chromium").new_page(offline=True)
        return
    with browsers.firefox_page(tmp_path_factory.mktemp("firefox")) as page:
        yield page
