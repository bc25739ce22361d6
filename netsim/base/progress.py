"""How long work tells its caller that it is moving."""

from collections.abc import Callable

# Called with (what is being done, how much is done, out of how much).
Progress = Callable[[str, float, float], None]


def silent(task: str, done: float, total: float) -> None:
    """Show nothing."""
