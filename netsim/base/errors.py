"""Errors that a user can mend, shown without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(Exception):
    """A scenario, option or data file is wrong. The message says where and why."""


class PolicyError(Exception):
    """A policy raised or broke its contract. The message says which, where and when."""


def suggest(word: object, known: Iterable[str]) -> str:
    """A hint for a misspelt name: the nearest known one, or all of them."""
    names = sorted(known)
    text = str(word).lower()
    # A key typed without its unit is far from the real one by edit distance.
    near = [name for name in names if name.startswith(f"{text}_")]
    near = get_close_matches(text, near or names, n=1, cutoff=0 if near else 0.6)
    if near:
        return f"Did you mean '{near[0]}'?"
    return f"Choose from: {', '.join(names)}." if names else "None is accepted here."
