import pytest

from tests.training_sets import load_model


@pytest.fixture(scope="package")
def model():
    return load_model()
