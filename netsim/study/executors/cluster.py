"""Tasks on a Dask cluster whose workers share no disk with us."""

import logging
import os
import re
import shutil
import threading
import time
import uuid
from collections.abc import Sequence
from concurrent.futures import CancelledError
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import distributed

from netsim.base.errors import InputError
from netsim.base.files import text_digest, written_whole
from netsim.base.progress import Progress
from netsim.base.provenance.imports import inputs_of
from netsim.base.provenance.inputs import MISSING, WRITTEN, is_listing, outdated, state
from netsim.base.provenance.own_code import is_own, simulator_digest
from netsim.base.registry import python_file
from netsim.study.executors.tasks import Failure, Listener, Task, TaskResult, Tick, run_task
from netsim.study.reuse.digests import map_leaves, texts_in

_CONNECT_S = 10
_WAITING = "Waiting for a Dask worker"
_MOST_SUBMITTED = 2000
SHARE_EVERY_S = 1.0
# A worker's threads would only compete for the GIL, and users' code need not be thread-safe.
_ONE_AT_A_TIME = threading.Lock()


def _folder_on(worker: Any, upload: str) -> Path:
    return Path(worker.local_directory) / upload


def _with_siblings(file: Path, name: str) -> set[Path]:
    """What the class `name` in a file may import from beside it, and has opened there so far."""
    folder = file.parent
    packages = [one.parent for one in folder.glob("*/__init__.py") if not is_own(one.parent.name)]
    code = [*folder.glob("*.py"), *(one for package in packages for one in package.rglob("*.py"))]
    read = [Path(os.path.normpath(k)) for k, v in inputs_of([name]).items() if v != WRITTEN]
    return {one for one in (*code, *read) if one.is_relative_to(folder) and one.is_file()}


class _Upload(distributed.WorkerPlugin):
    """Files of one folder, put on the disk of every worker, also of those that join later."""

    def __init__(self, name: str, place: str, folder: Path, files: set[Path]) -> None:
        self.name, self._place = name, place
        self._contents = {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}

    def setup(self, worker: Any) -> None:
        for name, content in self._contents.items():
            with written_whole(_folder_on(worker, self._place) / name) as draft:
                draft.write_bytes(content)

    def teardown(self, worker: Any) -> None:
        shutil.rmtree(_folder_on(worker, self._place), ignore_errors=True)


class Sent(NamedTuple):
    """Where a text that names a file leads. All of it is text, as the two systems may differ."""

    upload: str
    folder: str  # on the client, ending in that system's separator
    leaf: str  # the rest of the text: the file's name, and any class

    @classmethod
    def of(cls, upload: str, text: str, folder: PurePath) -> "Sent":
        start = str(folder / "_")[:-1]
        return cls(upload, start, text.removeprefix(start))


def run_sent(task: Task, sent: dict[str, Sent], home: PurePath, tick: Tick) -> TaskResult:
    """Run a task on the files that were put below `home`, and name them as the client does."""
    places = {text: str(home / one.upload / one.leaf) for text, one in sent.items()}
    arguments = map_leaves(task.arguments, lambda v: places.get(v, v) if isinstance(v, str) else v)
    outcome, inputs, code = run_task(task._replace(arguments=arguments), tick)
    folders = {str(home / one.upload / "_")[:-1]: one.folder for one in sent.values()}

    def as_on_client(text: str, name: str) -> str:
        """`name` is the pattern of a file's name within its folder."""
        for here, there in folders.items():
            parts = re.split(f"{re.escape(here)}({name})", text)
            parts[1::2] = [there + part.replace(here[-1], there[-1]) for part in parts[1::2]]
            text = "".join(parts)
        return text

    if isinstance(outcome, Failure):
        outcome = outcome._replace(message=as_on_client(outcome.message, r"\S*"))
    return TaskResult(outcome, {as_on_client(k, ".*"): then for k, then in inputs.items()}, code)


def _on_worker(task: Task, sent: dict[str, Sent], code: str, topic: str, number: int) -> TaskResult:
    """The share of task `number` that is done goes to the client under `topic`."""
    if code != simulator_digest():
        return TaskResult(None, {}, simulator_digest())
    worker, told_s = distributed.get_worker(), time.monotonic()

    def tick(share: float) -> None:
        nonlocal told_s
        if time.monotonic() - told_s >= SHARE_EVERY_S:
            told_s = time.monotonic()
            worker.log_event(topic, [number, float(share)])

    with _ONE_AT_A_TIME:
        task = task._replace(cores=worker.state.nthreads)
        return run_sent(task, sent, Path(worker.local_directory), tick)


def _check_sent(result: TaskResult) -> TaskResult:
    """Raises InputError if the worker lacked a file that is here, or its folders differ."""
    uncertain = {k: v for k, v in result.inputs.items() if v == MISSING or is_listing(k)}
    if missing := [name for name in outdated(uncertain) if state(name) != MISSING]:
        raise InputError(
            f"a worker lacks {missing[0]} as it is here; install it there, or name a data file "
            "in a setting of type netsim.InputFile, so that it is sent"
        )
    return result


class ClusterExecutor:
    """The workers of the Dask scheduler at `address`."""

    is_local = False

    def __init__(self, address: str, progress: Progress) -> None:
        try:
            self._client = distributed.Client(address, timeout=_CONNECT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler answers at {address}: {error}") from error
        self._progress = progress
        self._plugins: dict[str, str] = {}

    def processes(self) -> int:
        return max(len(self._client.nthreads()), 1)

    def _upload_files(self, task: Task) -> dict[str, Sent]:
        """Send the files that a task names, unless they were sent before."""
        uploads = {}
        for text in sorted(texts_in(task.arguments)):
            file = python_file(text) or Path(text)
            if str(file) in task.files:
                # Classes of one folder share one upload's modules, as they do here.
                is_code, folder = python_file(text) is not None, file.parent
                name = f"netsim-{text_digest([self._client.id, folder if is_code else file])[:24]}"
                if text not in self._plugins:
                    files = _with_siblings(file, text) if is_code else {file}
                    self._plugins[text] = f"{name}-{len(self._plugins)}"
                    self._client.register_plugin(_Upload(self._plugins[text], name, folder, files))
                uploads[text] = Sent.of(name, text, folder)
        return uploads

    def run(self, tasks: Sequence[Task], on_outcome: Listener, on_share: Listener) -> None:
        topic, lock, unfinished = (
            f"netsim-{uuid.uuid4().hex}",
            threading.Lock(),
            {*range(len(tasks))},
        )

        def hear(event: tuple[float, tuple[int, float]]) -> None:  # on Dask's own thread
            with lock:
                if event[1][0] in unfinished:
                    on_share(*event[1])

        def finish(number: int, outcome: TaskResult | Failure) -> None:
            with lock:
                unfinished.remove(number)
                on_outcome(number, outcome)

        self._client.subscribe_topic(topic, hear)
        try:
            self._run(tasks, topic, finish)
        finally:
            with lock:
                unfinished.clear()
        self._client.unsubscribe_topic(topic)

    def _run(self, tasks: Sequence[Task], topic: str, on_outcome: Listener) -> None:
        waiting, numbers = enumerate(tasks), {}
        finished = distributed.as_completed(loop=self._client.loop)

        def submit(count: int) -> None:
            for number, task in islice(waiting, count):
                arguments = task, self._upload_files(task), simulator_digest(), topic, number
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
                outcome: TaskResult | Failure = _check_sent(future.result())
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
            for name in self._plugins.values():
                self._client.unregister_worker_plugin(name)
