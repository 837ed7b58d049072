import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=25)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets that are not bundled."""
    folder = os.environ.get("GSNB_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set GSNB_DATA to a folder that holds the public data sets")
    return Path(folder)


@pytest.fixture(scope="session")
def wheat():
    from gsnb import datasets

    return datasets.load("wheat599")
