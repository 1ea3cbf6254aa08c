"""A GPU trace by step, and its findings. Each test runs on PyTorch's format and on Nsight's."""

import json
import random
from pathlib import Path

import pytest
from harness import DATA, run, summary
from made_traces import ALL_REDUCE, LOADER, UPLOAD, Loop, write_nsight, write_pytorch

US = 1e-6


@pytest.fixture(params=[write_pytorch, write_nsight], ids=["pytorch", "nsight"])
def read(request):
    return lambda *loops: summary(request.param("trace", *loops))


def train(body, steps=6, rank=None, name="ProfilerStep#{}"):
    loop = Loop(rank)
    for _ in range(steps):
        with loop.step(name):
            body(loop)
    return loop


def compute(loop, length=10_000):
    loop.launch("aten::mm", "gemm", length)
    loop.synchronize()


def topics(result):
    return [finding["topic"] for finding in result["findings"]]


def opening():
    """The summary's first lines, without their breaks."""
    return " ".join(run("summary", "trace").stdout.partition("\nWall ")[0].split())


@pytest.mark.parametrize("seed", range(3))
def test_each_step_is_split_as_a_count_of_its_microseconds_says(read, seed):
    chance = random.Random(seed)

    def body(loop):
        for _ in range(12):
            loop.now += chance.randrange(150)
            name, stream = chance.choice([("gemm", 7), ("relu", 8), (ALL_REDUCE, 9), (UPLOAD, 10)])
            loop.launch("op", name, chance.randrange(1, 300), stream)

    loop = train(body)
    computing, talking, copying = (
        {
            t
            for _, start, end, stream, _ in loop.work
            if stream in streams
            for t in range(start, end)
        }
        for streams in ((7, 8), (9,), (10,))
    )
    steps = [span for span in loop.spans if span[0] != "op"]
    result = read(loop)
    assert [step["name"] for step in result["steps"]] == [name for name, _, _ in steps]
    for got, (_, start, end) in zip(result["steps"], steps):
        whole = set(range(start, end))
        wanted = {
            "duration_s": whole,
            "compute_s": computing,
            "communication_s": talking,
            "exposed_communication_s": talking - computing,
            "copy_s": copying,
            "idle_s": whole - computing - talking - copying,
        }
        assert {key: round(got[key] / US) for key in wanted} == {
            key: len(moments & whole) for key, moments in wanted.items()
        }
    assert result["gpus"][0]["exposed_communication_s"] / US == pytest.approx(
        len(talking - computing)
    )
    assert sum(result["wall_by_cause"].values()) == pytest.approx(result["duration_s"])


def loading(loop):
    loop.spend(LOADER, 8000)
    compute(loop)


def synchronizing(loop):
    for _ in range(20):
        loop.spend("python", 400)
        compute(loop, 500)


def launching(loop):
    for _ in range(200):
        loop.now += 30
        loop.launch("aten::add_", "add", 3)


def copying(loop):
    loop.upload(8000)
    compute(loop)


def allocating(loop):
    loop.call("cudaMalloc", loop.now + 8000)
    loop.launch("aten::mm", "gemm", 4000)
    loop.now += 4000


def working(loop):
    loop.launch("aten::mm", "gemm", 4000)
    loop.spend("augment", 12_000)


@pytest.mark.parametrize(
    ("body", "topic", "named", "advised", "saving_us"),
    [
        (loading, "data-loader", "DataLoader", "num_workers", 8000),
        (synchronizing, "gpu-sync", "aten::item", ".item()", 8000),
        (launching, "tiny-kernels", "tiny kernels", "CUDA graph", 6800),
        (copying, "gpu-copy", "Memcpy HtoD", "pin_memory", 8000),
        (allocating, "cuda-call", "cudaMalloc", "Allocate", 8000),
        (working, "gpu-idle", "augment", "overlap", 8000),
    ],
)
def test_why_the_gpu_idled(read, body, topic, named, advised, saving_us):
    result = read(train(body))
    (finding,) = result["findings"]
    assert (finding["kind"], finding["topic"]) == ("gpu-idle", topic)
    assert named in finding["text"]
    assert advised in finding["advice"]
    assert finding["saving_s"] == pytest.approx(6 * saving_us * US, rel=0.05)
    assert named in opening()
    assert advised in opening()


@pytest.mark.parametrize("seed", range(3))
def test_a_busy_gpu_with_jitter_has_no_finding(read, seed):
    chance, loop = random.Random(seed), Loop()
    loop.launch("aten::mm", "gemm", 50)
    loop.spend("warm-up", 600_000)
    for _ in range(10):
        with loop.step():
            loop.spend(LOADER, 300)
            compute(loop, chance.randrange(9000, 11_000))
    assert read(loop)["findings"] == []


def test_a_loader_that_the_gpu_hides_is_no_finding(read):
    def body(loop):
        loop.launch("aten::mm", "gemm", 10_000)
        loop.spend(LOADER, 8000)
        loop.synchronize()

    assert read(train(body))["findings"] == []


def test_a_step_that_waits_for_the_work_of_those_before_is_not_slow(read):
    def body(loop):
        loop.launch("aten::mm", "gemm", 10_000)
        loop.now += 2000
        if loop.step_count == 6:
            loop.synchronize()

    assert read(train(body))["findings"] == []


def test_a_whole_step_between_two_cropped_ones_is_not_slow(read):
    read(train(compute))
    result = summary("trace", "--from", "17ms", "--to", "33ms")
    assert (len(result["steps"]), result["findings"]) == (3, [])


def test_top_kernels_name_their_operators(read):
    def body(loop):
        loop.launch("aten::conv2d", "winograd", 7000)
        loop.launch("aten::addmm", "gemm", 3000)
        loop.synchronize()

    result = read(train(body))
    kernels = result["gpus"][0]["top_kernels"]
    assert [kernel["operator"] for kernel in kernels] == ["aten::conv2d", "aten::addmm"]
    assert topics(result) == ["top-kernels"]
    assert "winograd` (70%, from `aten::conv2d" in opening()


@pytest.mark.parametrize("name", ["ProfilerStep#{}", "iteration {}", "train_step"])
def test_the_odd_step_and_what_it_did(read, name):
    def body(loop):
        compute(loop)
        if loop.step_count == 4:
            loop.spend("save_checkpoint", 30_000)

    result = read(train(body, steps=30, name=name))
    (finding,) = (finding for finding in result["findings"] if finding["kind"] == "slow-step")
    assert finding["start_s"] == result["steps"][3]["start_s"]
    assert "save_checkpoint" in finding["text"]
    assert finding["saving_s"] == pytest.approx(0.03, rel=0.01)


def ranks(lengths, exchange_us):
    """Each step ends in a collective, which lasts until the slowest rank has joined."""

    def rank(number):
        def body(loop):
            loop.launch("aten::mm", "gemm", lengths[number])
            loop.launch("all_reduce", ALL_REDUCE, max(lengths) - lengths[number] + exchange_us)
            loop.synchronize()

        return train(body, rank=number)

    return map(rank, range(len(lengths)))


def test_the_rank_that_the_others_waited_for(read):
    result = read(*ranks([10_000, 10_100, 16_000, 9900], 500))
    first = result["findings"][0]
    assert first["kind"] == "straggler"
    assert ("GPU 2" if result["format"] == "nsight" else "rank 2") in first["text"]
    assert first["saving_s"] == pytest.approx(6 * 6000 * US, rel=0.05)
    assert "communication" not in topics(result)
    assert result["waited_for"][0]["duration_s"] == pytest.approx(6 * 16_000 * US)
    assert len(result["steps"]) == 4 * 6


def test_even_ranks_have_no_straggler_but_may_have_a_slow_exchange(read):
    result = read(*ranks([10_000, 10_100, 10_200, 9900], 5000))
    assert topics(result)[0] == "communication"
    assert "straggler" not in topics(result)
    assert result["findings"][0]["saving_s"] == pytest.approx(6 * 5000 * US, rel=0.05)


def test_communication_behind_compute_is_no_finding(read):
    def body(loop):
        loop.launch("all_reduce", ALL_REDUCE, 6000, stream=20)
        compute(loop)

    result = read(train(body))
    assert result["steps"][0]["communication_s"] == pytest.approx(6000 * US)
    assert not {"communication", "straggler"} & set(topics(result))


def test_steps_and_findings_reach_every_view(read):
    result = read(train(loading))
    rows = json.loads(run("sql", "trace", "SELECT name, idle_s FROM steps", "--json").stdout)
    assert rows == [{key: step[key] for key in ("name", "idle_s")} for step in result["steps"]]
    assert "ProfilerStep#6" in run("summary", "--markdown", "trace").stdout.replace("\\", "")
    run("report", "trace", "-o", "trace.svg")
    assert "data loader" in Path("trace.svg").read_text()
    run("merge", "trace", "-o", "trace.runchart")
    kept = summary("trace.runchart")
    assert (kept["steps"], kept["findings"]) == (result["steps"], result["findings"])


@pytest.mark.parametrize(("loading_us", "found"), [(8000, ["data-loader"]), (500, [])])
def test_a_slow_loader_without_a_gpu(loading_us, found):
    def body(loop):
        loop.spend(LOADER, loading_us)
        loop.spend("aten::mm", 10_000)

    assert topics(summary(write_pytorch("trace", train(body)))) == found


def test_the_rank_that_the_others_waited_for_without_a_gpu():
    def rank(number):
        def body(loop):
            loop.spend("tokenize", 9000 if number == 1 else 1000)
            loop.spend("gloo:all_reduce", 200 if number == 1 else 8200)

        return train(body, rank=number)

    (finding,) = summary(write_pytorch("trace", *map(rank, range(3))))["findings"]
    assert (finding["kind"], finding["saving_s"]) == ("straggler", pytest.approx(6 * 8000 * US))
    assert "rank 1" in finding["text"]
    assert "tokenize" in finding["text"]


def test_real_steps_without_a_gpu_have_unknown_gpu_times():
    steps = summary(DATA / "traces" / "pytorch_cpu.json")["steps"]
    assert [(step["name"], step["compute_s"], step["idle_s"]) for step in steps] == [
        ("ProfilerStep#1", None, None),
        ("ProfilerStep#2", None, None),
    ]
