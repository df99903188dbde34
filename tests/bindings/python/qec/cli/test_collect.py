import io
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import sinter
import stim

import headrace as hr
from headrace.qec.cli import collect, workers
from headrace.qec.cli.sinter_csv import histogram_in

RESUME = ("--save_resume_filepath", "rows.csv")


def read(text):
    return sinter.read_stats_from_csv_files(io.StringIO(text))


def saved():
    return sinter.read_stats_from_csv_files("rows.csv")


def await_rows(count):
    deadline = time.monotonic() + 60
    while not (os.path.exists("rows.csv") and Path("rows.csv").read_text().count("\n") > count):
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.fixture
def batches(monkeypatch):
    """Every batch that a collect in this process makes."""
    made, make = [], collect.Batch
    monkeypatch.setattr(collect, "Batch", lambda *fields: made.append(make(*fields)) or made[-1])
    return made


def test_it_finds_a_known_rate(qec, device):
    Path("p=0.1.dem").write_text("error(0.1) D0 L0\nerror(0.1) D0 D1\nerror(0.1) D1")
    result = qec("collect", "--dems", "p=0.1.dem", "--max_shots", "1e5", "--device", device, "--count_iterations")
    (total,) = read(result.stdout)
    assert (total.shots, total.decoder, total.json_metadata) == (100_000, "headrace", {"p": 0.1})
    assert abs(total.errors - 2800) < 320  # Two or three errors of three, within six standard deviations.
    assert sum(histogram_in("iterations", total.custom_counts).values()) == 100_000
    assert f"running on {device}" in result.stderr


def test_a_resumed_run_adds_only_new_shots(qec, circuit_file, batches):
    command = ("collect", "--circuits", circuit_file(), circuit_file(d=5), *RESUME, "--max_batch_size", 400)
    for limit in (1000, 1000, 1500):
        printed = read(qec(*command, "--max_shots", limit).stdout)
        assert [total.shots for total in printed] == [total.shots for total in saved()] == [limit, limit]
    assert sum(batch.shots for batch in batches) == 3000
    assert len({batch.seed for batch in batches}) == len(batches)


def test_it_stops_soon_after_enough_errors(qec, circuit_file):
    (total,) = read(qec("collect", "--circuits", circuit_file(), "--max_errors", 200, "--max_shots", "1e9").stdout)
    assert 200 <= total.errors < 600


def test_existing_files_count_once(qec, circuit_file):
    command = ("collect", "--circuits", circuit_file(), "--max_shots")
    Path("old.csv").write_text(qec(*command, 100).stdout)
    qec(*command, 150, *RESUME)
    qec(*command, 300, *RESUME, "--existing_data_filepaths", "old.csv", "./old.csv", "rows.csv")
    assert saved()[0].shots == 200


def test_the_strong_id_follows_what_changes_the_answers(qec, circuit_file):
    path = circuit_file("surface_code:rotated_memory_z", p=0.01)

    def strong_id(*words):
        return read(qec("collect", "--circuits", path, "--max_shots", 1, *words).stdout)[0].strong_id

    plain = strong_id()
    assert plain == strong_id("--set", "gamma0=.10", "--device", "cpu", "--threads", 1)
    settings = ["gamma0=none", "seed=1", "stop_nconv=2", "arithmetic=f32", "gamma_dist_interval=[0,0.5]"]
    others = [strong_id("--set", each) for each in settings] + [strong_id("--basis", "z")]
    others += [strong_id("--set", "deadline_us=99", "--device", "cpu", "--threads", threads) for threads in (1, 2)]
    path.write_text(path.read_text().replace("0.01", "0.02"))
    others.append(strong_id())
    assert len({plain, *others}) == 1 + len(others)


def test_metadata_keeps_a_names_terms_apart_from_the_settings(qec, circuit_file):
    path = circuit_file("surface_code:rotated_memory_z").rename("basis=CX,seed=3,p=0.05")
    command = ("collect", "--circuits", path, "--max_shots", 1)
    (total,) = read(qec(*command, "--basis", "Z").stdout)
    assert total.json_metadata == {"basis": "CX", "seed": 3, "p": 0.05, "detector_basis": "Z"}
    assert "says seed=3, but this run has seed=1" in qec(*command, "--set", "seed=1", status=2).stderr


def test_it_says_why_earlier_shots_do_not_count(qec, circuit_file):
    path = circuit_file()
    command = ("collect", "--circuits", path, *RESUME, "--max_shots", 70)
    assert "earlier shots" not in qec(*command).stderr + qec(*command).stderr
    path.write_text(path.read_text().replace("0.05", "0.04"))
    assert "70 earlier shots have its metadata but are not counted" in qec(*command).stderr


def test_every_gpu_gets_batches(qec, circuit_file, monkeypatch):
    used, run_batch = [], workers.run_batch
    monkeypatch.setattr(hr, "gpu_count", lambda: 3)
    monkeypatch.setattr(
        workers, "run_batch", lambda batch, on, *more: used.append(on) or run_batch(batch, "cpu", *more)
    )
    (total,) = read(qec("collect", "--circuits", circuit_file(), "--max_shots", 2000).stdout)
    assert (total.shots, set(used)) == (2000, {"gpu:0", "gpu:1", "gpu:2"})


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_run_that_is_killed_beside_another_resumes(qec, circuit_file, ending):
    command = ["collect", "--circuits", str(circuit_file()), *RESUME, "--device", "cpu", "--threads", "1"]
    endless = [sys.executable, "-m", "headrace.qec.cli", *command, "--max_shots=1e15", "--max_batch_size=100"]
    with subprocess.Popen(endless, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
        try:
            await_rows(2)
            qec(*command, "--metadata", "run=other", "--max_shots", 2000, "--max_batch_size", 100)
        finally:
            process.send_signal(ending)
    assert process.returncode == {signal.SIGKILL: -9, signal.SIGINT: 130}[ending]
    before = Path("rows.csv").read_text()
    before = before[: before.rindex("\n") + 1]
    Path("rows.csv").write_text(before + before.splitlines()[1][:70])
    goal = read(before)[0].shots + 123
    assert "removed a half-written last row" in qec(*command, "--max_shots", goal).stderr
    assert Path("rows.csv").read_text().startswith(before)
    assert [total.shots for total in saved()] == [goal, 2000]


def test_a_dask_worker_that_is_killed_costs_and_repeats_nothing(qec, circuit_file, batches):
    distributed = pytest.importorskip("distributed")
    path = circuit_file()
    settings = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0", "dashboard": False},
    }
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
        distributed.Client(cluster) as client,
    ):

        def die_in_the_third_batch():
            from headrace.qec.cli import workers

            run_batch, lives = workers.run_batch, iter([True, True, False])

            def doomed(*arguments):
                outcome = run_batch(*arguments)
                if not next(lives):
                    Path(path.with_name("died")).touch()
                    os.kill(os.getpid(), signal.SIGKILL)
                return outcome

            workers.run_batch = doomed

        client.run(die_in_the_third_batch, workers=list(client.nthreads())[:1])
        cluster_flags = ("--scheduler", cluster.scheduler_address, "--device", "cpu", "--max_batch_size", 200)
        command = ("collect", "--circuits", path, *RESUME, *cluster_flags)
        limit = 0
        while not Path("died").exists():
            limit += 3000
            qec(*command, "--max_shots", limit)
    rows = [workers.run_batch(batch, "cpu", 1).row for batch in batches]
    (total,) = saved()
    assert len({batch.seed for batch in batches}) == len(batches)
    assert (total.shots, total.errors) == (limit, sum(row.errors for row in rows))
    assert total.custom_counts["iterations"] == sum(row.counts["iterations"] for row in rows)


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("--circuits good.stim", "--max_shots, --max_errors"),
        ("--max_shots 1", "--circuits or --dems"),
        ("--circuits good.stim --max_shots 1.5", "'1.5' is not a whole number"),
        ("--circuits good.stim --max_shots nan", "'nan' is not a whole number"),
        ("--circuits absent.stim --max_shots 1", "absent.stim: No such file"),
        ("--dems good.stim --max_shots 1", "good.stim: "),
        ("--dems blind.dem --max_shots 1", "blind.dem: it has no observables"),
        ("--dems safe.dem --max_errors 1", "safe.dem: no error flips an observable"),
        ("--dems blind.dem --max_shots 1 --basis Z", "--basis needs a circuit"),
        ("--circuits good.stim --max_shots 1 --set gama0=1", "gamma0"),
        ("--circuits good.stim --max_shots 1 --set pre_iter=many", "pre_iter"),
        ("--circuits good.stim --max_shots 1 --set chains=2 --set stop_nconv=2", "stop_nconv"),
        ("--circuits good.stim --max_shots 1 --device gpu:99", "gpu:99"),
        ("--circuits good.stim --max_shots 1 --save_resume_filepath good.stim", "expected another file"),
        ("--circuits good.stim --max_shots 1 --save_resume_filepath /dev/null", "expected an ordinary file"),
    ],
)
def test_bad_input(qec, circuit_file, words, complaint):
    circuit_file().rename("good.stim")
    stim.DetectorErrorModel("error(0.1) D0").to_file("blind.dem")
    Path("safe.dem").write_text("error(0.1) D0\nlogical_observable L0")
    assert complaint in qec("collect", *words.split(), status=2).stderr


def test_a_copy_of_the_results_is_pointed_out(qec, circuit_file):
    command = ("collect", "--circuits", circuit_file(), "--device", "cpu", "--max_shots", 100)
    qec(*command, *RESUME)
    Path("copy.csv").write_text(Path("rows.csv").read_text())
    assert "equal rows" not in qec(*command, "--existing_data_filepaths", "copy.csv").stderr
    assert (
        "copy.csv and rows.csv have 1 equal" in qec(*command, *RESUME, "--existing_data_filepaths", "copy.csv").stderr
    )


def test_metadata_cannot_contradict_the_name(qec, circuit_file):
    refused = qec("collect", "--circuits", circuit_file(), "--max_shots", 1, "--metadata", "p=0.5", status=2)
    assert "says p=0.05, but --metadata p=0.5" in refused.stderr
