import numpy as np
import pytest
from pydantic import ValidationError

from netsim import Policy, Setting
from netsim.policies.exhaustive import Exhaustive


def test_a_new_default_keeps_the_inherited_limits():
    class Quick(Exhaustive):
        period_ms = 50

    assert Quick().period_ms == 50
    with pytest.raises(ValidationError, match="greater than"):
        Quick(period_ms=-1)


@pytest.mark.parametrize(
    "body, message",
    [
        ({"gain": Setting(1, "Has no annotation.")}, "gain needs a type"),
        ({"needs": "positions"}, "must be a set"),
        ({"__annotations__": {"model": str}}, "cannot have a setting 'model'"),
        ({"__annotations__": {"table": np.ndarray}}, "set state up in `prepare`"),
    ],
)
def test_a_class_that_cannot_work_is_refused(body, message):
    with pytest.raises(TypeError, match=message):
        type("Mine", (Policy,), body)()
