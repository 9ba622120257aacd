import numpy as np
import pytest

import raybody
from tests.prediction.captures import Subjects


@pytest.fixture(scope="module")
def phone(phone_model):
    return raybody.load_model(phone_model)


@pytest.fixture(scope="module")
def subjects(space):
    return Subjects(space)


@pytest.fixture(scope="module")
def retakes(subjects):
    """Six good pairs of one person of a middling build, and their height."""
    row = np.argsort(subjects.bulk)[len(subjects.bulk) // 2]
    return [subjects.photographed(seed)[row] for seed in range(6)], subjects.centimetres[row]
