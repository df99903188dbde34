import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
import sinter

from headrace import InputError
from headrace.qec.cli.sinter_csv import HEADER, Ledger, Row, histogram, histogram_in

ROW = Row("headrace", "abc", {"name": 'a, "b"', "p": 0.5}, 1000, 7, seconds=0.25, counts=Counter(iterations=12))


def test_a_file_cut_at_any_byte_resumes_with_whole_rows(tmp_path):
    path, whole = tmp_path / "cut.csv", HEADER + 2 * ROW.line()
    assert HEADER.strip() == sinter.CSV_HEADER.strip()
    for length in range(len(whole) + 1):
        path.write_text(whole[:length])
        ledger = Ledger(path)
        ledger.append(ROW)
        (read,) = sinter.read_stats_from_csv_files(path)
        ended = max(0, whole[:length].count("\n") - 1)
        assert (read.shots, read.errors) in [(1000 * rows, 7 * rows) for rows in (ended + 1, ended + 2)]
        assert read.custom_counts["iterations"] == 12 * read.shots // 1000
        assert (read.json_metadata, read.shots) == (ROW.metadata, ledger.totals["abc"].shots)


def test_a_last_row_that_lacks_only_its_line_end_is_kept(tmp_path):
    path = tmp_path / "edited.csv"
    path.write_text(HEADER + ROW.line().rstrip())
    Ledger(path).append(ROW)
    assert path.read_text() == HEADER + 2 * ROW.line()


def test_writers_take_turns_and_see_each_other(tmp_path):
    ledgers = [Ledger(tmp_path / "shared.csv") for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda ledger: [ledger.append(ROW) for _ in range(10)], ledgers))
    assert (tmp_path / "shared.csv").read_text() == HEADER + 40 * ROW.line()
    ledgers[0].append()
    assert ledgers[0].totals["abc"].shots == 40_000


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("my notes", ":1: not sinter's CSV: expected the columns"),
        (HEADER + "12,3\n" + ROW.line(), ":2: not sinter's CSV: the row has 2 cells"),
        (HEADER + "1,2,0,0,a,b,null,\n", "2 errors and 0 discards cannot come from 1 shots"),
        ("shots,errors,discards,seconds,decoder,strong_id,json_metadata\n", "sinter combine"),
    ],
)
def test_another_file_is_refused_and_left_alone(tmp_path, text, complaint):
    path = tmp_path / "other.csv"
    path.write_text(text)
    with pytest.raises(InputError, match=re.escape(complaint)):
        Ledger(path).append(ROW)
    assert path.read_text() == text


def test_a_value_counts_under_the_first_limit_that_holds_it():
    assert histogram_in("n", histogram("n", [1, 1, 16, 17, 19, 20])) == {1: 2, 16: 1, 19: 2, 22: 1}


def test_a_file_that_windows_saved_is_resumed(tmp_path):
    ledger = Ledger(tmp_path / "saved.csv")
    ledger.path.write_text(HEADER + ROW.line(), encoding="utf-8-sig", newline="\r\n")
    ledger.append(ROW)
    assert Ledger(ledger.path).read().totals["abc"].shots == 2 * ROW.shots
