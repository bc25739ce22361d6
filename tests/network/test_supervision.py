import signal
import sys
import textwrap
import time

import pytest
import simpy
from timelines import PARKED, simulate

from netsim import Policy, PolicyError
from netsim.network.handles import watchdog

needs_timer = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no CPU timer")


@pytest.fixture(autouse=True)
def quick_looks(monkeypatch):
    monkeypatch.setattr(watchdog, "LOOK_EVERY_S", 0.01)
    monkeypatch.setenv("NETSIM_STEP_LIMIT_S", "60")


@pytest.fixture
def failure(tmp_path):
    """Runs `body` 5 ms into a link; checks that the error names the line marked `# here`."""

    def run(body):
        head = "from netsim import Policy\nclass Mine(Policy):\n    def run(self, link):\n"
        source = head + textwrap.indent(f"yield link.wait(ms=5)\n{textwrap.dedent(body)}", " " * 8)
        file = tmp_path / "mine.py"
        file.write_text(source)
        with pytest.raises(PolicyError) as caught:
            simulate(PARKED, {"policies": {"mine": f"{file}:Mine"}})
        places = [
            f"policy 'mine' failed at {file}, line {number}, for vehicle 'car_0' at t = 0.005000 s"
            for number, line in enumerate(source.splitlines(), 1)
            if line.endswith("# here")
        ]
        place, _, reason = str(caught.value).partition(" s: ")
        assert f"{place} s" in places
        return reason

    return run


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("1 / 0  # here", "ZeroDivisionError"),
        ("link.use((999, 0))  # here", "no RSU beam 999"),
        ("yield link.sweep([(0, -1)])  # here", "no vehicle beam -1"),
        ("link.predict([(0.5, 0)])  # here", "no RSU beam 0.5"),
        ("link.use(link.sweep([(0, 0)]).best)  # here", "is a `yield` missing?"),
        ("yield 5  # here", "yielded int, not an event"),
        ("yield self.run(link)  # here", "write `yield from`"),
        ("link.start(None)  # here", "must be a generator"),
        ("while True:\n    yield link.wait(ms=0)  # here", "without letting time pass"),
        ("def child():\n    yield 1 / 0  # here\nyield link.start(child())", "ZeroDivisionError"),
        ("yield link.event().fail(KeyError('lost'))  # here", "KeyError"),
        (
            "def child():  # here\n    link.start(child())\n    yield link.wait(ms=1)\n"
            "link.start(child())",
            "process after process",
        ),
        (
            "def kid():  # here\n    link.start(kid()), link.start(kid())\n    yield from ()\n"
            "link.start(kid())",
            "process after process",
        ),
    ],
)
def test_a_fault_names_the_policy_its_line_the_vehicle_and_the_time(failure, body, reason):
    assert reason in failure(body)


@needs_timer
@pytest.mark.parametrize(
    "body",
    [
        "while True:  # here\n    pass",
        "while True: pass  # here",
        "while 1:  # here\n    link.use((0, 0))\n    link.tick(ms=10)",
        "while link.cqi_db is None:  # here\n    pass",
        "end_s = 1.0\nwhile link.now_s < end_s:  # here\n    link.wait(ms=1)",
        "while True:  # here\n    if not link.pair:\n        continue\n    yield link.wait(ms=1)",
        "while True:  # here\n    try:\n        len(())\n    except Exception:\n        pass",
        "while True:  # here\n    for n in range(200):\n        if n < 0:\n            yield n",
        "def spin():\n    while True:  # here\n        sum(range(99))\nspin()",
    ],
)
def test_a_loop_that_never_yields_is_stopped(failure, body):
    tracer = sys.gettrace()
    assert "is a `yield` missing?" in failure(body)
    assert sys.gettrace() is tracer
    assert signal.getitimer(signal.ITIMER_VIRTUAL) == (0, 0)


@needs_timer
def test_a_loop_that_might_end_meets_the_limit(failure, monkeypatch):
    monkeypatch.setenv("NETSIM_STEP_LIMIT_S", "0.1")
    assert "raise NETSIM_STEP_LIMIT_S" in failure("left = [1]\nwhile left: left[0] += 1  # here")


class NeverYields(Policy):
    def run(self, link):
        while True:
            link.use((0, 0))


class Returns(Policy):
    def run(self, link):
        link.use((0, 0))


@pytest.mark.parametrize(
    ("policy", "offset"), [pytest.param(NeverYields, 1, marks=needs_timer), (Returns, 0)]
)
def test_a_run_with_no_yield_at_all(policy, offset):
    line = policy.run.__code__.co_firstlineno + offset
    with pytest.raises(PolicyError, match=f"line {line}, for vehicle 'car_0' at t = 0.0.*`yield`"):
        simulate(PARKED, policies=[policy()])


class Refits(Policy):
    """Each of its steps outlasts many looks, in each shape that a fit may have."""

    def run(self, link):
        while True:
            end_s = time.process_time() + 0.05
            while time.process_time() < end_s:
                pass
            while True:
                if time.process_time() > end_s + 0.05:
                    break
            left = 300_000
            while left > 0:
                left -= 1
            for _ in range(300_000):
                left += 1
            batches = iter(range(300_000))
            try:
                while True:
                    left += next(batches)
            except StopIteration:
                pass
            link.use((yield link.sweep(link.codebook.pairs())).best)
            yield link.tick(ms=110)


def test_a_slow_step_is_left_alone():
    assert simulate(PARKED, policies=[Refits()])["runs"]["throughput_mbps"]["Refits"] > 0


class Interrupts(Policy):
    def run(self, link):
        sleeper = link.start(self.sleep(link))
        yield link.wait(ms=5)
        sleeper.interrupt("wake up")

    def sleep(self, link):
        try:
            yield link.wait(ms=100)
        except simpy.Interrupt as interrupt:
            self.woken = link.now_s, interrupt.cause


def test_a_simpy_interrupt_reaches_the_policy():
    simulate(PARKED, policies=[policy := Interrupts()])
    assert policy.woken == (0.005, "wake up")
