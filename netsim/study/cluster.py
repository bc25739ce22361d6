"""Tasks on a Dask cluster whose workers share no disk with us."""

import hashlib
import logging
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
from netsim.base.progress import Progress
from netsim.base.registry import python_file
from netsim.study.fingerprints import simulator_digest
from netsim.study.tasks import Failure, Listener, Task, attempt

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


class _Parcel(distributed.WorkerPlugin):
    """One file, put on the disk of every worker, also of those that join later."""

    def __init__(self, name: str, file: Path) -> None:
        self.name, self._file_name, self._content = name, file.name, file.read_bytes()

    def setup(self, worker: Any) -> None:
        _home(worker, self.name).mkdir(exist_ok=True)
        (_home(worker, self.name) / self._file_name).write_bytes(self._content)

    def teardown(self, worker: Any) -> None:
        shutil.rmtree(_home(worker, self.name), ignore_errors=True)


def _on_worker(task: Task, parcels: dict[str, tuple[str, str]], code: str) -> Any:
    """`parcels` gives, for each text that names a file, its parcel and the text to use in it."""
    if code != simulator_digest():
        return Failure("a worker has another version of netsim; install this one", "", True)
    worker = distributed.get_worker()
    places = {text: str(_home(worker, name) / rest) for text, (name, rest) in parcels.items()}
    arguments = _each_text(task.arguments, lambda text: places.get(text, text))
    with _ONE_AT_A_TIME:
        outcome = attempt(task._replace(arguments=arguments), lambda share: None)
    if isinstance(outcome, Failure):
        for text, (name, rest) in parcels.items():  # name the user's files, not our copies
            there, here = str(_home(worker, name) / rest), text
            there, here = (str(python_file(place) or place) for place in (there, here))
            outcome = outcome._replace(message=outcome.message.replace(there, here))
    return outcome


class ClusterCrew:
    """The workers of the Dask scheduler at `address`."""

    def __init__(self, address: str, progress: Progress) -> None:
        try:
            self._client = distributed.Client(address, timeout=_CONNECT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler answers at {address}: {error}") from error
        self._progress = progress
        self._shipped: dict[Path, str] = {}

    def _ship(self, task: Task) -> dict[str, tuple[str, str]]:
        """Send the files that a task names, unless they have gone before."""
        parcels = {}

        def note(text: str) -> str:
            file = python_file(text) or Path(text)
            if file in task.files:
                if file not in self._shipped:
                    name = hashlib.sha256(self._client.id.encode() + bytes(file)).hexdigest()
                    self._shipped[file] = f"netsim-{name[:24]}"
                    self._client.register_plugin(_Parcel(self._shipped[file], file))
                parcels[text] = self._shipped[file], file.name + text.removeprefix(str(file))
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
                outcome = future.result()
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
