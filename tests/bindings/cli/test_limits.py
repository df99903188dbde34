"""Input past a limit of docs/limits.md is refused before it can use much time or memory."""

import resource
import subprocess

import pytest

ROUND = "error(0.1) D0\ndetector(0, 0) D0\nshift_detectors(0, 1) 1\n"
DECODER = "decoders: [{id: 0, type: single_error_lut, %s}]"
MATRICES = "H_sparse: [0, -1], O_sparse: [], D_sparse: [%d, -1]"


def confine():
    resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (1, 1))  # Unlike the clock, CPU time does not depend on the machine's load.


@pytest.fixture
def refusal(headrace):
    """Gives the message of a command that must end with status 2, within a second of CPU time and 2 GiB."""

    def run(*words, stdin=subprocess.DEVNULL):
        if words[0] != "inspect":
            words += ("--device=cpu", "--threads=2")
        return headrace(*words, status=2, data=None, stdin=stdin, preexec_fn=confine).stderr

    return run


@pytest.fixture
def saved(tmp_path):
    def save(name, text):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return save


def repeated(count, body):
    return f"repeat {count} {{\n{body}}}\n"


def flowgraph(blocks, rest=""):
    return f"headrace: 1\nblocks: {{{blocks}}}\n{rest}\n"


def aliases_of_aliases(leaf, levels):
    lists = [f"  a{level + 1}: &a{level + 1} [{', '.join([f'*a{level}'] * 10)}]\n" for level in range(levels)]
    return f"headrace: 1\nparams:\n  a0: &a0 {leaf}\n" + "".join(lists)


def cases(**named):
    return [pytest.param(*case, id=name) for name, case in named.items()]


@pytest.mark.parametrize(
    ("text", "message"),
    cases(
        detectors=("error(0.1) D10000000", "10000001 detectors; the limit is 10000000"),
        observables=("error(0.1) L100000", "100001 observables; the limit is 100000"),
        errors=(repeated(50_000_001, "error(0.1) D0\n"), "50000001 errors; the limit is 50000000"),
        targets=(repeated(50_000_000, "error(0.1) D0 D1 D2 D3 D4 D5\n"), "targets; the limit is 250000000"),
        overflow=(repeated(1 << 32, repeated(1 << 32, "error(0.1) D0\n")), "errors; the limit is"),
        nesting=("repeat 1 {\n" * 100_000, "may nest 100 deep at most"),
    ),
)
def test_models(refusal, saved, text, message):
    assert message in refusal("predict", "--dem", saved("model.dem", text))


def test_inspect_takes_at_most_2_to_the_32_errors(headrace, refusal, saved):
    assert "too large to unroll" in headrace("inspect", "--dem", saved("most.dem", repeated(1 << 32, ROUND))).stdout
    words = ("inspect", "--dem", saved("more.dem", repeated((1 << 32) + 1, ROUND)))
    for more in ((), ("--set=window=4",)):
        assert "unrolls to 4294967297 errors; the limit is 4294967296" in refusal(*words, *more)


@pytest.mark.parametrize(
    ("text", "message"),
    cases(
        errors=(repeated(3, repeated(1 << 40, "error(0.1) D0\n") + ROUND), "would hold more than 50000000 errors"),
        overlap=(repeated(1 << 30, "error(0.1) D1000000000\n" + ROUND), "more than 1000 passes overlap"),
        reach=("error(0.1) D0 D3000000000\n" + repeated(1 << 32, ROUND), "reaches from D0 to D3000000000"),
        hidden=(repeated(1 << 40, "error(0.9) L0\n") + 3 * ROUND, "would hold more than 50000000 errors"),
    ),
)
def test_windows(refusal, saved, text, message):
    assert message in refusal("predict", "--dem", saved("model.dem", text), "--set=window=4")


@pytest.mark.parametrize(
    ("keys", "message"),
    cases(
        errors=("block_size: 50000001, syndrome_size: 1, " + MATRICES % 0, "from 1 to 50000000"),
        detectors=("block_size: 1, syndrome_size: 10000001, " + MATRICES % 0, "from 1 to 10000000"),
        measurements=("block_size: 1, syndrome_size: 1, " + MATRICES % 100_000_000, "from -1 to 99999999"),
    ),
)
def test_configurations(refusal, saved, keys, message):
    assert message in refusal("inspect", "--config", saved("config.yml", DECODER % keys))


@pytest.mark.parametrize(
    ("text", "message"),
    cases(
        nesting=("[" * 65 + "]" * 65, "may nest 64 deep at most"),
        runaway_brackets=("[" * 10_000_000, "may nest 64 deep at most"),
        runaway_dashes=("- " * 1_000_000, "may nest 64 deep at most"),
        aliases=(aliases_of_aliases("x", 30), "aliases make the document over 100 times larger"),
        aliased_text=(aliases_of_aliases("x" * 100_000, 5), "aliases make the document over 100 times larger"),
        blocks=(
            "headrace: 1\nblocks:\n" + "".join(f"  b{i}: {{type: null_sink}}\n" for i in range(200_000)),
            "'blocks' has more than 4096 entries",
        ),
        connections=(
            flowgraph("a: {type: null_sink}", "connect: [&c a" + " -> a" * 50_000 + ", *c" * 90 + "]"),
            "at most 65536 connections",
        ),
        formula=(flowgraph("a: {type: head, items: $" + "(" * 1_000_000 + "}"), "more than 1000 terms and signs"),
        ring=(
            flowgraph(
                "a: {type: null_source, item: 'u8:1000', ring_items: 1e7}, b: {type: null_sink}", "connect: [a -> b]"
            ),
            "expected at most 4294967296 bytes",
        ),
        item=(
            flowgraph("a: {type: file_source, path: '-', format: raw, item: 'f64:4294967296'}"),
            "a ring holds at most 4294967296",
        ),
    ),
)
def test_flowgraphs(refusal, saved, text, message):
    assert message in refusal("run", saved("flowgraph.yaml", text))


@pytest.mark.parametrize(
    ("levels", "blocks", "message"),
    cases(
        depth=(1000, "a: {subgraph: NEXT, p: $p}", "subgraphs nest more than 32 deep"),
        blocks=(30, "a: {subgraph: NEXT, p: $p}, b: {subgraph: NEXT, p: $p}", "at most 4096 blocks"),
        values=(30, "a: {subgraph: NEXT, p: [$p, $p, $p]}", "add up to more than"),
    ),
)
def test_subgraphs(refusal, saved, levels, blocks, message):
    path = saved("0.yaml", flowgraph("a: {type: vector_source, item: u8, values: $p}", "params: {p: [1]}"))
    for level in range(1, levels + 1):
        path = saved(f"{level}.yaml", flowgraph(blocks.replace("NEXT", path.name), "params: {p: [1]}"))
    assert message in refusal("check", path)


def test_sigmf_nesting(refusal, saved):
    saved("band.sigmf-meta", '{"global": {"core:datatype": ' + "[" * 1_000_000 + "]" * 1_000_000 + "}}")
    path = saved("flowgraph.yaml", flowgraph("a: {type: file_source, path: band.sigmf-meta}"))
    assert "may nest 64 deep at most" in refusal("run", path)


def test_a_large_text_file_is_not_read(refusal, tmp_path):
    with (tmp_path / "model.dem").open("w") as file:
        file.truncate((512 << 20) + 1)
    assert "larger than 512 MiB" in refusal("inspect", "--dem", tmp_path / "model.dem")


@pytest.mark.parametrize(
    ("command", "message"),
    cases(
        model=("inspect --dem /dev/stdin", "line 1 is longer than 64 MiB"),
        flowgraph=("check /dev/stdin", "line 1 is longer than 64 MiB"),
        shots_01=("predict --dem flowgraphs/data/bb72.dem --in_format 01", "digits; expected 252 bits"),
        hits=("predict --dem flowgraphs/data/bb72.dem --in_format hits", "expected an index below 252"),
        dets=("predict --dem flowgraphs/data/bb72.dem --in_format dets", "expected the word 'shot'"),
    ),
)
def test_a_line_that_never_ends(refusal, command, message):
    with open("/dev/zero") as zeros, subprocess.Popen(["tr", "\\0", "1"], stdin=zeros, stdout=subprocess.PIPE) as ones:
        assert message in refusal(*command.split(), stdin=ones.stdout)
