import pytest

from examples.own_model import main

pytestmark = pytest.mark.slow


def test_the_layers_train_inside_another_model():
    assert main() > 0.25  # Popularity scores 0.10.
