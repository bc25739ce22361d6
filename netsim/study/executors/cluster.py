"""Tasks on a Dask cluster whose workers share no disk with us."""

import logging
import os
import shutil
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import distributed

from netsim.base.errors import InputError
from netsim.base.files import text_digest, written_whole
from netsim.base.progress import Progress
from netsim.base.provenance.imports import inputs_of
from netsim.base.provenance.inputs import MISSING, WRITTEN, is_listing, outdated, state
from netsim.base.provenance.own_code import is_own, simulator_digest
from netsim.base.registry import python_file
from netsim.study.executors.tasks import Done, Failure, Listener, Task, attempt

_CONNECT_S = 10
_WAITING = "Waiting for a Dask worker"
_MOST_SUBMITTED = 2000
# A worker's threads would only fight over the interpreter, and users' code expects to be alone.
_ONE_AT_A_TIME = threading.Lock()


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _each_text(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_each_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def _home(worker: Any, parcel: str) -> Path:
    return Path(worker.local_directory) / parcel


def _with_siblings(file: Path, name: str) -> set[Path]:
    """What the class `name` in a file may import from beside it, and has opened there so far."""
    folder = file.parent
    packages = [one.parent for one in folder.glob("*/__init__.py") if not is_own(one.parent.name)]
    code = [*folder.glob("*.py"), *(one for home in packages for one in home.rglob("*.py"))]
    read = [Path(os.path.normpath(k)) for k, v in inputs_of([name]).items() if v != WRITTEN]
    return {one for one in (*code, *read) if one.is_relative_to(folder) and one.is_file()}


class _Parcel(distributed.WorkerPlugin):
    """Files of one folder, put on the disk of every worker, also of those that join later."""

    def __init__(self, name: str, place: str, folder: Path, files: set[Path]) -> None:
        self.name, self._place = name, place
        self._contents = {str(file.relative_to(folder)): file.read_bytes() for file in files}

    def setup(self, worker: Any) -> None:
        for name, content in self._contents.items():
            with written_whole(_home(worker, self._place) / name) as draft:
                draft.write_bytes(content)

    def teardown(self, worker: Any) -> None:
        shutil.rmtree(_home(worker, self._place), ignore_errors=True)


def _on_worker(task: Task, parcels: dict[str, tuple[str, str]], code: str) -> Done:
    """`parcels` gives, for each text that names a file, its parcel and its folder on the client."""
    if code != simulator_digest():
        return Done(None, {}, simulator_digest())
    homes = {text: str(_home(distributed.get_worker(), parcels[text][0])) for text in parcels}
    places = {text: homes[text] + text.removeprefix(parcels[text][1]) for text in parcels}
    arguments = _each_text(task.arguments, lambda text: places.get(text, text))
    with _ONE_AT_A_TIME:
        outcome, inputs, _ = attempt(task._replace(arguments=arguments), lambda share: None)

    def as_on_client(words: str) -> str:
        for text, home in homes.items():
            words = words.replace(home, parcels[text][1])
        return words

    if isinstance(outcome, Failure):
        outcome = outcome._replace(message=as_on_client(outcome.message))
    return Done(outcome, {as_on_client(name): then for name, then in inputs.items()}, code)


def _check_sent(done: Done) -> Done:
    """Raises InputError if the worker lacked a file that is here, or saw a folder otherwise."""
    doubted = {k: v for k, v in done.inputs.items() if v == MISSING or is_listing(k)}
    if lacking := [name for name in outdated(doubted) if state(name) != MISSING]:
        raise InputError(
            f"a worker lacks {lacking[0]} as it is here; install it there, or name a data file "
            "in a setting of type netsim.InputFile, so that it is sent"
        )
    return done


class ClusterExecutor:
    """The workers of the Dask scheduler at `address`."""

    def __init__(self, address: str, progress: Progress) -> None:
        try:
            self._client = distributed.Client(address, timeout=_CONNECT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler answers at {address}: {error}") from error
        self._progress = progress
        self._shipped: dict[str, str] = {}

    def _ship(self, task: Task) -> dict[str, tuple[str, str]]:
        """Send the files that a task names, unless they have gone before."""
        parcels = {}

        def note(text: str) -> str:
            file = python_file(text) or Path(text)
            if file in task.files:
                # Classes of one folder share a parcel's modules, as they do here.
                is_code, folder = python_file(text) is not None, file.parent
                name = f"netsim-{text_digest([self._client.id, folder if is_code else file])[:24]}"
                if text not in self._shipped:
                    files = _with_siblings(file, text) if is_code else {file}
                    self._shipped[text] = f"{name}-{len(self._shipped)}"
                    self._client.register_plugin(_Parcel(self._shipped[text], name, folder, files))
                parcels[text] = name, str(folder)
            return text

        _each_text(task.arguments, note)
        return parcels

    def run(self, tasks: Sequence[Task], on_outcome: Listener, on_share: Listener) -> None:
        waiting, numbers = enumerate(tasks), {}
        finished = distributed.as_completed(loop=self._client.loop)

        def submit(count: int) -> None:
            for number, task in islice(waiting, count):
                arguments = task, self._ship(task), simulator_digest()
                # As one object, so that Dask does not search the arguments for its own keys.
                future = self._client.submit(partial(_on_worker, *arguments), pure=False)
                numbers[future.key] = number
                finished.add(future)

        submit(_MOST_SUBMITTED)
        if not self._client.nthreads():  # an adaptive cluster starts some now that it has tasks
            self._progress(_WAITING, 0, 1)
            self._client.wait_for_workers(1)
            self._progress(_WAITING, 1, 1)
        for future in finished:
            try:
                outcome: Done | Failure = _check_sent(future.result())
            except distributed.KilledWorker:
                outcome = Failure("every worker that tried it died")
            except (CancelledError, OSError) as error:
                raise OSError("lost the Dask scheduler; the same command resumes") from error
            on_outcome(numbers.pop(future.key), outcome)
            future.release()
            submit(1)

    def close(self) -> None:
        with closing(self._client):
            if self._client.status != "running":  # it would log our ending its wait to reconnect
                logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
                return
            for name in self._shipped.values():
                self._client.unregister_worker_plugin(name)
