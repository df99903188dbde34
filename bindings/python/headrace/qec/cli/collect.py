"""`headrace-qec collect`: samples and decodes until a number of shots or errors."""

import argparse
import math
import platform
import re
import secrets
import sys
import time
from concurrent import futures
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import headrace as hr
from headrace.errors import InputError
from headrace.qec.cli import circuits, console, flags, sinter_csv, workers
from headrace.qec.cli.batch import Batch, Outcome
from headrace.qec.cli.sinter_csv import Ledger, Row

_FIRST_BATCH_SHOTS = 256
_MOST_GROWTH = 16
# A batch is what a kill loses, so it is short, unless setting its decoder up would then take much of the time.
_BATCH_SECONDS = 2.0
_BATCH_SECONDS_PER_SETUP_SECOND = 20
_LONGEST_BATCH_SECONDS = 120.0
_GLANCE_S = 1.0


def add_flags(parser: argparse.ArgumentParser) -> None:
    files: dict[str, Any] = {"type": Path, "nargs": "+", "action": "extend", "default": [], "metavar": "FILE"}
    parser.add_argument("--circuits", **files, help="Stim circuits. A name such as d=5,p=0.001.stim gives metadata")
    parser.add_argument("--dems", **files, help="Stim detector error models")
    flags.add_basis(parser)
    parser.add_argument("--max_shots", type=flags.count, metavar="N", help="for each file")
    parser.add_argument("--max_errors", type=flags.count, metavar="N", help="for each file")
    parser.add_argument("--save_resume_filepath", type=Path, metavar="FILE", help="the CSV to resume from and add to")
    parser.add_argument("--existing_data_filepaths", **files, help="more CSVs whose shots count toward the limits")
    parser.add_argument(
        "--metadata", type=flags.setting, action="append", default=[], metavar="KEY=VALUE", help="for every row"
    )
    parser.add_argument("--count_iterations", action="store_true", help="keep a histogram of iterations, for plot")
    parser.add_argument(
        "--max_batch_size", type=flags.count, default=2**27, metavar="N", help="the most shots in a row"
    )
    flags.add_decoder(parser)
    workers.add_flags(parser)


@dataclass
class Task:
    """One file's shots: how they are named, and how large its next batch may be."""

    name: str
    model: bytes
    empty: Row
    batch_shots: int = _FIRST_BATCH_SHOTS
    shots_under_way: int = 0

    def shots_to_start(self, total: Row, max_shots: int | None, max_errors: int | None) -> int:
        wanted = math.inf if max_shots is None else max_shots - total.shots
        if max_errors is not None:
            if total.errors >= max_errors:
                return 0
            shots_per_error = total.shots / (total.errors + 1)
            wanted = min(wanted, max(_FIRST_BATCH_SHOTS, (max_errors - total.errors) * shots_per_error))
        return max(0, int(min(wanted - self.shots_under_way, self.batch_shots)))

    def learn_speed(self, outcome: Outcome) -> None:
        seconds = max(_BATCH_SECONDS, _BATCH_SECONDS_PER_SETUP_SECOND * outcome.setup_seconds)
        growth = min(seconds, _LONGEST_BATCH_SECONDS) / max(outcome.row.seconds, 1e-6)
        self.batch_shots = math.ceil(outcome.row.shots * min(growth, _MOST_GROWTH))


class Results:
    """Keeps rows in the resume file or, without one, prints them."""

    def __init__(self, path: Path | None, existing_paths: list[Path]) -> None:
        others = {each.resolve(): each for each in existing_paths if not (path and each.resolve() == path.resolve())}
        self._printed: dict[str, Row] = {}
        self._existing = [Ledger(each).read() for each in others.values()]
        self._ledger = Ledger(path) if path else None
        if self._ledger:
            self._ledger.append()
        else:
            print(sinter_csv.HEADER, end="", flush=True)
        sinter_csv.warn_of_copies([*self._existing, self._ledger] if self._ledger else self._existing)

    def add(self, row: Row) -> None:
        if self._ledger:
            self._ledger.append(row)
        else:
            sinter_csv.add_to(self._printed, row)
            print(row.line(), end="", flush=True)

    def total(self, task: Task) -> Row:
        return sum((source.get(task.empty.strong_id, Row()) for source in self._sources()), task.empty)

    def lookalike_shots(self, task: Task) -> int:
        """Those of rows that have the task's decoder and metadata, but another strong id."""
        own = task.empty
        rows = (row for source in self._sources() for row in source.values() if row.strong_id != own.strong_id)
        return sum(row.shots for row in rows if (row.decoder, row.metadata) == (own.decoder, own.metadata))

    def _sources(self) -> list[dict[str, Row]]:
        return [*(each.totals for each in self._existing), self._ledger.totals if self._ledger else self._printed]


def metadata_in_name(path: Path) -> dict[str, Any]:
    """As sinter's `--metadata_func auto` reads it. Any other name is kept whole."""
    stem = path.name if path.suffix[1:2].isdigit() else path.stem  # p=0.001 has no extension.
    terms = [term.partition("=") for term in stem.split(",")]
    if all(key and value for key, _, value in terms):
        return {key: flags.value_of(value) for key, _, value in terms}
    return {"name": stem}


def metadata_of(path: Path, labels: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
    """The file name's terms, `labels` and the settings in force, which must all agree."""
    metadata = metadata_in_name(path)
    for key, value in labels.items():
        if key != "name" and metadata.get(key, value) != value:
            raise InputError(f"{path.name} says {key}={metadata[key]}, but --metadata {key}={value}; use another key")
    metadata |= labels
    for key, value in settings.items():
        if metadata.setdefault(key, value) != value:
            source = "--metadata" if key in labels else path.name
            raise InputError(f"{source} says {key}={metadata[key]}, but this run has {key}={value}; use another key")
    return metadata


def make_tasks(given: argparse.Namespace, options: flags.Options) -> list[Task]:
    facts: dict[str, Any] = {"version": hr.__version__, "options": flags.relay_options(options)}
    if options.get("deadline_us") is not None:
        facts["machine"] = [given.scheduler or platform.node(), workers.devices_for(given.device), given.threads]
    shared = ({"detector_basis": given.basis} if given.basis else {}) | {
        name: value for name, value in options.items() if name != "explicit_gammas"
    }
    tasks: dict[str, Task] = {}
    for circuit, dem in [(path, None) for path in given.circuits] + [(None, path) for path in given.dems]:
        path = circuit or dem
        assert path is not None
        model = f"{circuits.load(circuit, dem, given.basis).dem}\n".encode()
        if not given.max_shots and not re.search(rb"error.* L[0-9]", model):
            raise InputError(f"{path}: no error flips an observable, so --max_errors alone would never end")
        metadata = metadata_of(path, dict(given.metadata), shared)
        identity = sinter_csv.strong_id(model, metadata=metadata, **facts)
        tasks.setdefault(identity, Task(path.name, model, Row("headrace", identity, metadata)))
    return list(tasks.values())


class Collection:
    """Keeps the workers busy until every task has met a limit."""

    def __init__(self, given: argparse.Namespace, options: flags.Options, tasks: list[Task], results: Results) -> None:
        self._given, self._options, self._tasks, self._results = given, options, tasks, results
        self._running: dict[futures.Future[Outcome], Task] = {}
        self._warnings = workers.Warnings()

    def unfinished(self) -> bool:
        return bool(self._running) or any(map(self._shots_to_start, self._tasks))

    def run(self, pool: workers.Workers) -> None:
        with console.progress_bar("collect", *self._progress()) as bar:
            while self.unfinished():
                self._start_batches(pool)
                if not self._running:
                    time.sleep(_GLANCE_S)
                for future in futures.wait(self._running, _GLANCE_S, futures.FIRST_COMPLETED).done:
                    self._record(self._running.pop(future), future)
                bar.total, done = self._progress()
                bar.set_postfix(errors=sum(self._results.total(task).errors for task in self._tasks), refresh=False)
                bar.update(done - bar.n)

    def _shots_to_start(self, task: Task) -> int:
        shots = task.shots_to_start(self._results.total(task), self._given.max_shots, self._given.max_errors)
        return int(min(shots, self._given.max_batch_size))

    def _start_batches(self, pool: workers.Workers) -> None:
        for _ in range(pool.capacity() - len(self._running)):
            if not (hungry := [task for task in self._tasks if self._shots_to_start(task)]):
                return
            # Time is shared evenly, so a run that is cut short has something for every file.
            task = min(hungry, key=lambda task: (task.shots_under_way > 0, self._results.total(task).seconds))
            # The system's entropy seeds each batch, so none repeats one of any run, on any machine.
            shots, seed = self._shots_to_start(task), secrets.randbits(64)
            batch = Batch(task.model, self._options, shots, seed, self._given.count_iterations)
            task.shots_under_way += shots
            self._running[pool.submit(batch)] = task

    def _record(self, task: Task, future: "futures.Future[Outcome]") -> None:
        try:
            outcome = future.result()
        except InputError as error:
            raise InputError(f"{task.name}: {error}") from None
        task.shots_under_way -= outcome.row.shots
        task.learn_speed(outcome)
        self._results.add(task.empty + outcome.row)
        self._warnings.show(task.name, outcome)

    def _progress(self) -> tuple[int, int]:
        """The shots that the limits are likely to take, and those taken."""
        expected = done = 0
        for total in map(self._results.total, self._tasks):
            limits = [self._given.max_shots] if self._given.max_shots else []
            if self._given.max_errors and (total.errors or not limits):
                limits.append(total.shots * self._given.max_errors // max(total.errors, 1))
            expected += max(total.shots, min(limits))
            done += total.shots
        return expected, done


def run(given: argparse.Namespace) -> None:
    if not given.circuits and not given.dems:
        raise InputError("there is nothing to sample; give --circuits or --dems")
    if not given.max_shots and not given.max_errors:
        raise InputError("it would never end; give --max_shots, --max_errors or both")
    flags.refuse_overwriting({"--save_resume_filepath": given.save_resume_filepath}, *given.circuits, *given.dems)
    if (path := given.save_resume_filepath) and path.exists() and not path.is_file():
        raise InputError(f"--save_resume_filepath is {path}; expected an ordinary file, since it is read back")
    options = flags.changed_options(dict(given.set))
    tasks = make_tasks(given, options)
    results = Results(given.save_resume_filepath, given.existing_data_filepaths)
    for task in tasks:
        if shots := results.lookalike_shots(task):
            console.note(
                f"warning: {task.name}: {shots} earlier shots have its metadata but are not counted, since their "
                "model, options or version of Headrace differ"
            )
    collection = Collection(given, options, tasks, results)
    if collection.unfinished():
        with workers.open_workers(given) as pool:
            collection.run(pool)
    totals = [results.total(task) for task in tasks]
    for task, total in zip(tasks, totals, strict=True):
        rate = console.rate_text(total.errors, total.shots)
        console.note(f"{task.name}: {total.errors} errors in {total.shots} shots, a rate of {rate}")
    if given.save_resume_filepath:
        sys.stdout.writelines([sinter_csv.HEADER, *(total.line() for total in totals)])
