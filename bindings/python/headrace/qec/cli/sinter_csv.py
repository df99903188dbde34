"""sinter's CSV of results: its rows, and a file of them that survives being killed and being shared."""

import contextlib
import csv
import fcntl
import hashlib
import io
import itertools
import json
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from headrace.errors import InputError
from headrace.qec.cli.console import note

HEADER = "     shots,    errors,  discards, seconds,decoder,strong_id,json_metadata,custom_counts\n"
_COLUMNS = [name.strip() for name in HEADER.split(",")]
_BINS_PER_DOUBLING = 4


@dataclass(frozen=True)
class Row:
    """Shots of one task. Rows with the same strong id add up."""

    decoder: str = ""
    strong_id: str = ""
    metadata: Any = None
    shots: int = 0
    errors: int = 0
    discards: int = 0
    seconds: float = 0.0
    counts: Counter[str] = field(default_factory=Counter)

    def __add__(self, other: "Row") -> "Row":
        numbers = ("shots", "errors", "discards", "seconds", "counts")
        return replace(self, **{name: getattr(self, name) + getattr(other, name) for name in numbers})

    def line(self) -> str:
        text = io.StringIO()
        text.write(f"{self.shots:10},{self.errors:10},{self.discards:10},{self.seconds:8.3f},")
        cells = [self.decoder, self.strong_id, _json(self.metadata), _json(self.counts) if self.counts else ""]
        csv.writer(text, lineterminator="\n").writerow(cells)
        return text.getvalue()


def strong_id(model: bytes, **facts: Any) -> str:
    return hashlib.sha256(_json(facts).encode() + b"\n" + model).hexdigest()


def histogram(name: str, values: ArrayLike) -> Counter[str]:
    """Custom counts with keys such as "iterations<=12". Each value counts once, under the first limit that holds it."""
    limits = np.unique(np.floor(2 ** np.arange(0, 48, 1 / _BINS_PER_DOUBLING)).astype(np.int64))
    distinct, times = np.unique(values, return_counts=True)
    totals = np.bincount(np.searchsorted(limits, distinct), times)
    return Counter({f"{name}<={limits[index]}": int(totals[index]) for index in np.flatnonzero(totals)})


def histogram_in(name: str, counts: Mapping[str, int]) -> dict[int, int]:
    prefix = f"{name}<="
    return {int(key.removeprefix(prefix)): times for key, times in counts.items() if key.startswith(prefix)}


class Ledger:
    """Totals by strong id, kept in step with a file.

    Writers take turns under a lock and add whole lines, so only the last line can be damaged, by a writer's death.
    The next writer removes it.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.totals: dict[str, Row] = {}
        self.rows: set[str] = set()
        self._columns: list[str] = []
        self._identity = self._bytes_read = self._lines_read = 0

    def read(self) -> "Ledger":
        """Takes in the file's rows, and leaves it as it is."""
        with self.path.open("rb", buffering=0) as file:
            fcntl.flock(file, fcntl.LOCK_SH)
            if self._take_in(file.read()):
                note(f"{self.path}: ignored a half-written last row")
        return self

    def append(self, *rows: Row) -> None:
        """Takes in what others have added, and returns once `rows` are on the disk. It makes the file if need be."""
        with self._locked() as file:
            status = os.fstat(file.fileno())
            if status.st_ino != self._identity or status.st_size < self._bytes_read:
                self.totals, self.rows, self._columns = {}, set(), []
                self._identity, self._bytes_read, self._lines_read = status.st_ino, 0, 0
            file.seek(self._bytes_read)
            news = file.read()
            if damaged := self._take_in(news):
                note(f"{self.path}: removed a half-written last row; its shots are not counted")
                file.truncate(self._bytes_read)
            elif news and not news.endswith(b"\n"):
                self._bytes_read += file.write(b"\n")
            if self._columns and self._columns != _COLUMNS:
                raise InputError(
                    f"{self.path} has other columns than sinter writes today; pass it through 'sinter combine'"
                )
            text = (("" if self._columns else HEADER) + "".join(row.line() for row in rows)).encode()
            if text or damaged:
                self._write(file, text)
                self._take_in(text)

    @contextlib.contextmanager
    def _locked(self) -> Iterator[io.FileIO]:
        with self.path.open("a+b", buffering=0) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield file

    def _write(self, file: io.FileIO, text: bytes) -> None:
        try:
            while text:
                text = text[file.write(text) :]
            os.fsync(file.fileno())
        except OSError as error:
            file.truncate(self._bytes_read)
            raise OSError(error.errno, error.strerror, str(self.path)) from None

    def _take_in(self, text: bytes) -> bool:
        """Says whether the text ends in part of a row, which it leaves unread."""
        for line in io.BytesIO(text):
            try:
                self._take_line(line.decode("utf-8-sig"))
            except (ValueError, csv.Error) as error:
                if not line.endswith(b"\n") and (self._columns or HEADER.encode().startswith(line)):
                    return True
                raise InputError(f"{self.path}:{self._lines_read + 1}: not sinter's CSV: {error}") from None
            self._bytes_read += len(line)
            self._lines_read += 1
        return False

    def _take_line(self, line: str) -> None:
        if not line.strip():
            if not line.endswith("\n"):
                raise ValueError("only a row's padding")
            return
        cells = [cell.strip() for cell in next(csv.reader([line], strict=True))]
        if not self._columns:
            if not set(_COLUMNS[:-1]) <= set(cells) or not line.endswith("\n"):
                raise ValueError(f"expected the columns {', '.join(_COLUMNS)}")
            self._columns = cells
        elif len(cells) != len(self._columns):
            raise ValueError(f"the row has {len(cells)} cells; expected {len(self._columns)}")
        else:
            named = dict(zip(self._columns, cells, strict=True))
            # Other programs' rows may end with no counts.
            if named["decoder"] == "headrace" and line.endswith(","):
                raise ValueError("the row lacks its counts")
            add_to(self.totals, _row_of(named))
            self.rows.add(",".join(cells))


def warn_of_copies(ledgers: Sequence[Ledger]) -> None:
    """A row names no batch, but two batches hardly ever agree in every count and in their time."""
    for first, second in itertools.combinations(ledgers, 2):
        if shared := len(first.rows & second.rows):
            note(
                f"warning: {first.path} and {second.path} have {shared} equal rows. "
                "If one began as a copy of the other, those shots count twice"
            )


def add_to(totals: dict[str, Row], row: Row) -> None:
    totals[row.strong_id] = totals[row.strong_id] + row if row.strong_id in totals else row


def _row_of(cells: Mapping[str, str]) -> Row:
    shots, errors, discards = (int(cells[name]) for name in ("shots", "errors", "discards"))
    if min(errors, discards) < 0 or errors + discards > shots:
        raise ValueError(f"{errors} errors and {discards} discards cannot come from {shots} shots")
    counts = json.loads(cells.get("custom_counts") or "{}")
    if not isinstance(counts, dict) or not all(isinstance(times, int) for times in counts.values()):
        raise ValueError("custom_counts is not a map of whole numbers")
    metadata, seconds = json.loads(cells["json_metadata"]), float(cells["seconds"])
    return Row(cells["decoder"], cells["strong_id"], metadata, shots, errors, discards, seconds, Counter(counts))


def _json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), sort_keys=True)
