"""What one study has used, and which cached models and scores it may use."""

import json
from contextlib import suppress
from pathlib import Path

from netsim.base.errors import InputError
from netsim.base.files import file_digest, written_whole
from netsim.base.provenance.inputs import (
    CHANGED,
    MISSING,
    UNKNOWN,
    WRITTEN,
    Inputs,
    is_listing,
    merge,
    outdated,
    state,
)


def _record_file(product: Path) -> Path:
    return product.with_suffix(".inputs")


class Manifest:
    """A product is a cached model or tuning score, stored with its hash and its inputs."""

    def __init__(self, inputs: Inputs) -> None:
        self.inputs = inputs  # the state of each module and file that the study has used
        self.trusts_cache = True
        self.products: dict[Path, tuple[str, Inputs]] = {}  # the hash and the inputs of each

    def add_inputs(self, inputs: Inputs) -> None:
        """Raises InputError if these differ from what the study has used, or from what is here."""
        added = {name: now for name, now in inputs.items() if self.inputs.get(name) != now}
        merge(self.inputs, added)
        for name in added:
            used = self.inputs[name]
            if used in (WRITTEN, UNKNOWN) or is_listing(name):  # logs and results change these
                continue
            if used == CHANGED or state(name) not in (used, MISSING):  # a worker may have more
                raise InputError(
                    f"{name} changed while the study ran, or is not the same in all its processes; "
                    "undo that, or start them again, to resume it"
                )

    def can_reuse(self, product: Path) -> bool:
        """Whether a product is undamaged, and none of its inputs has changed."""
        if self.trusts_cache and product not in self.products:
            with suppress(OSError, ValueError, TypeError):  # a damaged one is made again
                digest, inputs = json.loads(_record_file(product).read_bytes())
                if digest == file_digest(product) and self._is_current(dict(inputs)):
                    self.add_inputs(inputs)
                    self.products[product] = digest, inputs
        return product in self.products

    def _is_current(self, inputs: Inputs) -> bool:
        # The file of a module that netsim did not see being loaded proves nothing about it.
        unknown = [name for name, now in self.inputs.items() if now == UNKNOWN]
        return not outdated(inputs) and not any(n.endswith(tuple(inputs)) for n in unknown)

    def add_product(self, product: Path, inputs: Inputs) -> None:
        """Note what a product that has just been written was made from."""
        self.products[product] = file_digest(product), inputs
        with written_whole(_record_file(product)) as draft:
            draft.write_text(json.dumps(self.products[product]))
