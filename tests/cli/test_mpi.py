"""Jobs under a real Open MPI, on this machine alone."""

import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from harness import ROOT, RUNCHART, run, summary

pytestmark = [
    pytest.mark.once,
    pytest.mark.skipif(
        not (shutil.which("mpirun") and shutil.which("mpicc")), reason="Open MPI is not installed"
    ),
]

ONE_MACHINE = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_plm": "isolated",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_mpi_yield_when_idle": "1",
}


@pytest.fixture(scope="module")
def late_rank(tmp_path_factory):
    path = tmp_path_factory.mktemp("mpi") / "late_rank"
    subprocess.run(["mpicc", ROOT / "tests/mpi/late_rank.c", "-o", path], check=True)
    return path


def mpirun(*command, output="job-%h-%r.runchart"):
    record = [RUNCHART, "record", "-q", "-o", output, "--phase-pattern", "^phase (.*)"]
    return subprocess.run(
        ["mpirun", "--oversubscribe", "-n", "3", *record, "--", *command],
        env={**os.environ, **ONE_MACHINE},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )


def recordings():
    return sorted(Path().glob("job*.runchart"))


@pytest.mark.alone
def test_the_rank_that_is_late_for_a_barrier_is_named(late_rank):
    done = mpirun(late_rank, "1", "1500")
    assert done.returncode == 0, done.stderr
    host = socket.gethostname()
    assert [path.name for path in recordings()] == [f"job-{host}-{n}.runchart" for n in range(3)]

    run("merge", *recordings(), "-o", "all.runchart")
    job, ranks = summary("all.runchart"), [summary(path) for path in recordings()]
    assert (job["complete"], job["exit_code"], job["hosts"]) == (True, 0, [host])
    assert job["host"]["cpus"] == ranks[0]["host"]["cpus"]
    assert job["cpu_s"] == pytest.approx(sum(rank["cpu_s"] for rank in ranks))
    (straggler,) = [found for found in job["findings"] if found["kind"] == "straggler"]
    assert "for rank 1 " in straggler["text"]


def test_a_crash_leaves_every_rank_readable(late_rank):
    assert mpirun(late_rank, "2", "100", "crash").returncode != 0
    run("merge", *recordings(), "-o", "all.runchart")
    job = summary("all.runchart")
    assert len(recordings()) == 3
    assert job["signal"] == 6
    assert sum(task["name"] == "late_rank" for task in job["tasks"]) == 3


@pytest.mark.parametrize("output", ["job.runchart", "job-%h.runchart"])
def test_ranks_do_not_share_a_file_by_accident(output):
    done = mpirun("true", output=output)
    assert done.returncode == 125
    assert "put %r in its name" in done.stderr
    assert recordings() == []
