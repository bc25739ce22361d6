"""Users' own model objects and functions, under names that a scenario can hold.

A name means nothing in another session, so nothing that rests on it is ever reused.
"""

from typing import Any

from netsim.base.errors import InputError
from netsim.base.provenance import session


def is_model(value: Any) -> bool:
    """Whether it is a scikit-learn class or object, or anything else that predicts."""
    return hasattr(value, "predict") or hasattr(value, "fit") or callable(value)


def is_ready(model: Any) -> bool:
    """Whether it predicts as it is, and so is not for netsim to fit."""
    if not hasattr(model, "get_params") or not hasattr(model, "fit"):
        return True
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    try:
        check_is_fitted(model)
    except NotFittedError:
        return False
    return True


def model_name(model: Any) -> Any:
    """The name that stands for a model. Any other value is returned as it is."""
    if not is_model(model):
        return model
    if isinstance(model, type):
        if model.__module__.startswith("sklearn."):
            return model.__name__
        raise InputError(f"give an object of {model.__name__}, not the class")
    if not is_ready(model):
        from sklearn.base import clone

        model = clone(model)  # fits are remembered by name, so its settings must not change
    for name, holder in session.held.items():
        if vars(holder).get("models", [None])[0] is model:
            return name
    title = getattr(model, "__name__", type(model).__name__).strip("<>")
    # As part of a class, it goes to workers in the way that a notebook's classes do.
    return session.hold(type(title, (), {"models": [model], "__module__": "__main__"}))


def held(name: str) -> Any:
    """The object that a name stands for, or None if it is one of scikit-learn's names."""
    if not session.is_session_only(name.rpartition(":")[0]):
        return None
    if not hasattr(holder := session.held.get(name), "models"):
        title = name.rpartition(":")[2]
        raise InputError(f"{title} was an object of another Python session; pass it again")
    return vars(holder)["models"][0]
