"""Fitted scikit-learn trees as plain arrays, and the compiled walk through them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from netsim.base.errors import InputError
from netsim.base.jit import kernel

_LEAF = -1
_FORMS = {
    "roots": (np.int32, 1),
    "links": (np.int32, 2),  # [node, (feature, left, right)]; a leaf is (_LEAF, its row, its row)
    "thresholds": (np.float32, 1),
    "leaves": (np.float32, 2),  # [leaf, output]
}


def is_packable(estimator: Any) -> bool:
    """Whether a scikit-learn estimator is a decision tree, a random forest or extra trees."""
    return type(estimator).__name__.startswith(("DecisionTree", "RandomForest", "ExtraTree"))


def pack(estimator: Any) -> dict[str, np.ndarray]:
    """The arrays of a fitted estimator. A classifier's outputs follow its `classes_`."""
    members = [member.tree_ for member in getattr(estimator, "estimators_", [estimator])]
    roots = np.cumsum([0, *(member.node_count for member in members[:-1])])
    links, leaves, rows = [], [], 0
    for root, member in zip(roots, members, strict=True):
        is_leaf = member.children_left < 0
        own = np.column_stack([member.feature, member.children_left, member.children_right])
        own[:, 1:] += root
        own[is_leaf, 0], own[is_leaf, 1:] = _LEAF, rows + np.arange(is_leaf.sum())[:, None]
        links.append(own)
        leaves.append(member.value[is_leaf].reshape(is_leaf.sum(), -1).astype(np.float32))
        rows += len(leaves[-1])
    # Features are float32, so a threshold rounded down sends each of them the same way.
    exact = np.concatenate([member.threshold for member in members])
    near = exact.astype(np.float32)
    return {
        "roots": roots.astype(np.int32),
        "links": np.concatenate(links).astype(np.int32),
        "thresholds": np.where(near > exact, np.nextafter(near, np.float32(-np.inf)), near),
        "leaves": np.concatenate(leaves),
    }


def leaf_means(forest: Any, samples: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The `leaves` of `pack`, had a fitted forest's trees grown as they did on these targets."""
    from scipy.sparse import csr_array

    leaves = []
    for member, drawn in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        numbers = np.cumsum(member.tree_.children_left < 0)[member.apply(samples)[drawn]] - 1
        shares = (1 / np.bincount(numbers)[numbers]).astype(np.float32)
        leaves.append(
            csr_array((shares, (numbers, drawn)), (numbers.max() + 1, len(samples))) @ targets
        )
    return np.concatenate(leaves, dtype=np.float32)


class PackedTrees:
    """Predicts as the estimator given to `pack` does: the mean of its trees' leaves."""

    def __init__(self, arrays: Mapping[str, np.ndarray], features: int) -> None:
        """`features` is the length of a sample. Indices are checked here, not in the kernel."""
        if not _is_sound(arrays, features):
            raise InputError("the model's trees are damaged; train it again")
        self._arrays = [np.ascontiguousarray(arrays[name]).view() for name in _FORMS]
        for array in self._arrays:
            array.flags.writeable = False  # as from a file, so that the kernel compiles once
        self.features, self.outputs = features, arrays["leaves"].shape[1]

    def predict(self, samples: np.ndarray) -> np.ndarray:
        """`[sample, output]` from `[sample, feature]`."""
        samples = np.ascontiguousarray(samples, np.float32)
        if samples.shape[1:] != (self.features,):
            raise ValueError(f"expected rows of {self.features} features, not {samples.shape}")
        out = np.zeros((len(samples), self.outputs), np.float32)
        roots, links, thresholds, leaves = self._arrays
        _walk(roots, links, thresholds, leaves, samples, out)
        return out


def _is_sound(arrays: Mapping[str, np.ndarray], features: int) -> bool:
    if any(k not in arrays or (arrays[k].dtype, arrays[k].ndim) != v for k, v in _FORMS.items()):
        return False
    roots, links, thresholds, leaves = (arrays[name] for name in _FORMS)
    if links.shape != (len(thresholds), 3) or not len(roots):
        return False
    is_leaf, children = links[:, :1] == _LEAF, links[:, 1:]
    # Children come after their parents, so every walk ends.
    lowest = np.where(is_leaf, 0, np.arange(1, len(links) + 1)[:, None])
    return bool(
        np.all((roots >= 0) & (roots < len(links)))
        and np.all((links[:, 0] >= _LEAF) & (links[:, 0] < features))
        and np.all((children >= lowest) & (children < np.where(is_leaf, len(leaves), len(links))))
    )


@kernel
def _walk(
    roots: np.ndarray,
    links: np.ndarray,
    thresholds: np.ndarray,
    leaves: np.ndarray,
    samples: np.ndarray,
    out: np.ndarray,
) -> None:
    share = np.float32(1 / len(roots))
    for row in range(len(samples)):
        for root in roots:
            node = root
            while links[node, 0] != _LEAF:
                node = links[node, 1 + (samples[row, links[node, 0]] > thresholds[node])]
            leaf = links[node, 1]
            for output in range(out.shape[1]):
                out[row, output] += share * leaves[leaf, output]
