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


def test_a_setting_without_a_type_is_refused():
    class Untyped(Policy):
        gain = Setting(1, "Has no annotation.")

    with pytest.raises(TypeError, match="gain needs a type"):
        Untyped()
