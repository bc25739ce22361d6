from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_models(tmp_path_factory):
    """Tests train their own models, and leave the user's alone."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NETSIM_MODELS", str(tmp_path_factory.mktemp("models")))
        yield


@pytest.fixture(scope="session")
def shared():
    """The folder of outside data beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the outside data in ../shared")
    return folder


@pytest.fixture
def fixed_types():
    """Fails if a `fixed_kernel` is called with two sets of types, in this test or across them."""
    from netsim.base.jit import aim
    from netsim.network.control import measuring
    from netsim.network.mac import airtime, slots

    kernels = (
        airtime.book,
        measuring.measure_sweep,
        measuring.measure_cqis,
        measuring.deliver_cqis,
        slots.advance_slots,
    )
    entries = [kernel.func for kernel in kernels]
    for kernel in kernels:
        aim(kernel, kernel.dispatcher)
    yield
    for kernel, entry in zip(kernels, entries, strict=True):
        aim(kernel, entry)
    assert max(len(kernel.dispatcher.signatures) for kernel in kernels) == 1


def pytest_make_parametrize_id(val):
    """A gzip header holds the time, and parallel workers must agree on every test's name."""
    return f"{len(val)}-bytes" if isinstance(val, bytes) else None
