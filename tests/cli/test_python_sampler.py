"""The sampler of Python's lines, against real interpreters."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from harness import ROOT, RUNCHART, program, record, run, summary
from pythons import COMPUTING, SPIN, each_python, marked, query, record_script, script, totals_of
from recording import NOBODY, capture, read_line, started

SERVER = """
    import os, socket, time
    server = socket.create_server(("127.0.0.1", 0))
    if os.fork() == 0:
        connection, _ = server.accept()
        while connection.recv(1):
            time.sleep(0.25)
            connection.sendall(b"x")
        os._exit(0)
    address = server.getsockname()
    server.close()  # or a connection that is not yet accepted would count as a wait for the child
"""


@each_python
def test_lines_threads_and_causes(python):
    far = "\n" * 700  # more than one entry of a line table can step over
    result = record_script(
        SPIN,
        SERVER,
        f"import threading\ndef 待つ():\n    pass{far}    time.sleep(0.3)  # thread\n",
        """
        thread = threading.Thread(target=待つ)
        thread.start()
        spin(0.25)
        with socket.create_connection(address) as client:
            for _ in range(2):
                client.sendall(b"x")
                client.recv(1)  # network
        thread.join()
        os.wait()
        """,
        python=python,
    )
    spin, network, thread = map(totals_of, ("spin", "network", "thread"))
    assert (spin["function"], spin["cause"] in COMPUTING) == ("spin", True)
    assert spin["cpu_s"] == pytest.approx(0.25, abs=0.08)
    assert (network["cause"], network["waited_on"].split(":")[0]) == ("network", "127.0.0.1")
    assert network["cpu_s"] < 0.05 < network["wall_s"]
    assert (thread["function"], thread["cause"]) == ("待つ", "sleep")
    assert result["profile"] is None


@each_python
def test_an_event_loops_wait_goes_to_the_line_that_awaits(python):
    record_script(
        SERVER,
        """
        import asyncio
        async def heartbeat():
            while True:
                await asyncio.sleep(10)  # beat
        async def fetch(reader, writer):
            writer.write(b"x")
            await reader.read(1)  # network
        async def client():
            reader, writer = await asyncio.open_connection(*address)
            for _ in range(2):
                await asyncio.wait_for(fetch(reader, writer), 60)
            return writer
        async def main():
            beating = asyncio.ensure_future(heartbeat())
            (writer,) = await asyncio.gather(client())
            beating.cancel()
            await asyncio.sleep(0.2)  # sleep, with a connection that is open and idle
            writer.close()
        asyncio.run(main())
        """,
        python=python,
    )
    network = totals_of("network")
    assert (network["cause"], network["function"]) == ("network", "fetch")
    assert network["wall_s"] > 0.15
    assert totals_of("sleep, with a connection that is open and idle")["cause"] == "sleep"


@each_python
def test_the_table_of_offsets_is_that_of_the_headers(python):
    header = "import sysconfig; print(sysconfig.get_path('include') + '/Python.h')"
    if not os.path.exists(subprocess.check_output([python, "-c", header], text=True).strip()):
        pytest.skip("this interpreter's headers are not installed")
    if os.uname().machine != "x86_64":
        pytest.skip("the table was written on x86-64, where a mutex has another size")
    printed = subprocess.check_output([sys.executable, ROOT / "scripts/python-layouts", python])
    assert printed.split(b"\n", 1)[1] in (ROOT / "src/record/python/layouts.inc").read_bytes()


@pytest.mark.parametrize(
    ("method", "tier"), [("fork", "passive"), ("spawn", "poll"), ("forkserver", "bpf")]
)
def test_workers_have_their_own_lines_and_idle_ones_have_none(method, tier):
    result = record_script(
        SPIN,
        f"""
        import multiprocessing
        if __name__ == "__main__":
            with multiprocessing.get_context("{method}").Pool(3) as pool:
                pool.map(spin, [1, 1], 1)  # map
        """,
        flags=capture(tier),
    )
    # So many interpreters lower the rate, and what follows the last sample is lost.
    assert marked(result, "spin")["cpu_s"] == pytest.approx(2, rel=0.3)
    assert marked(result, "map")["threads"] == 1
    assert marked(result, "map")["wall_s"] <= result["duration_s"]


def test_a_copied_interpreter_of_another_name_under_a_shell():
    shutil.copy(os.path.realpath(sys.executable), "tool")
    script(SPIN, "spin(0.5)\n")
    home = {"PYTHONHOME": sys.base_prefix}
    assert marked(record("sh", "-c", "./tool job.py; true", env=home), "spin")["cpu_s"] > 0.1


def test_a_script_of_a_virtual_environment():
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "venv"], check=True)
    script(f"#!{os.path.abspath('venv/bin/python')}\n", SPIN, "spin(0.1)\n", name="job")
    os.chmod("job", 0o755)
    entries = record("./job")["python"]["top_lines"]
    assert "spin" in [entry["function"] for entry in entries]


@pytest.mark.skipif(not shutil.which("gdb"), reason="gdb, which embeds libpython, is not installed")
def test_an_interpreter_in_a_shared_library():
    script(SPIN, "spin(0.5)\n")
    result = record("gdb", "-nx", "-batch", "-x", os.path.abspath("job.py"))
    assert marked(result, "spin")["cpu_s"] > 0.1


def test_a_running_process():
    script("import time\nprint(flush=True)\ntime.sleep(60)  # sleep\n")
    with started(sys.executable, "job.py") as process:
        read_line(process.stdout)
        run("record", "-q", "-o", "run.runchart", "--pid", process.pid, "--duration", "0.4")
    result = summary("run.runchart")
    assert 0.1 < marked(result, "sleep")["wall_s"] <= result["duration_s"]


def test_threads_in_another_namespace_of_pids():
    isolated = ["unshare", "--user", "--pid", "--fork"]
    if subprocess.run([*isolated, "true"], capture_output=True, check=False).returncode != 0:
        pytest.skip("namespaces are refused here")
    script(SPIN, "import threading\nthreading.Thread(target=spin, args=[0.3]).start()\n")
    assert marked(record(*isolated, sys.executable, "job.py"), "spin")["cpu_s"] > 0.1


def test_code_on_the_command_line_is_the_users():
    (top, *_) = record(sys.executable, "-Sc", "import time\ntime.sleep(0.5)")["python"]["top_lines"]
    assert (top["file"], top["line"], top["cause"]) == ("<string>", 2, "sleep")


def test_modules_that_take_each_others_addresses_keep_their_names():
    for index in range(12):
        script("import time\ntime.sleep(0.06)\n", name=f"part{index}.py")
    record_script("for index in range(12): __import__(f'part{index}')\n")
    rows = query("select wall_s from python_lines where file like '%/part%' and line = 2")
    assert len(rows) >= 9


def test_recursion_deeper_than_is_read():
    result = record_script(
        SPIN,
        """
        import sys
        sys.setrecursionlimit(10000)
        def down(depth):
            return down(depth - 1) if depth else spin(0.3)
        down(5000)
        """,
    )
    assert marked(result, "spin")["cpu_s"] > 0.1
    assert query("select 1 from python_stacks where function = '[truncated]'")


def test_text_in_quotes_is_not_kept():
    source = "import time\ntime.sleep(len('''hunter2\n''') / 40 if \"p\\\"w\" else 0)  # s3cret\n"
    record_script(source)
    texts = [row["source"] for row in query("select source from python_lines") if row["source"]]
    assert "time.sleep(len('''…" in texts
    assert not [text for text in texts if "hunter2" in text or "s3cret" in text]


def test_off_and_without_python():
    assert record_script(SPIN, "spin(0.1)\n", flags=["--python", "off"])["python"] is None
    threads = "cat /proc/$PPID/task/*/comm"
    done = run("record", "-q", "-o", "run.runchart", "--", "sh", "-c", f"sleep 0.2; {threads}")
    assert "python" not in done.stdout
    assert summary("run.runchart")["python"] is None
    done = run("record", "--python", "on", "--", "true", status=125)
    assert "--python needs auto|off" in done.stderr


def assert_one_sentence(result, words):
    (sentence,) = [text for text in result["warnings"] if "Python lines" in text]
    assert words in sentence
    assert (result["python"], result["exit_code"], result["complete"]) == (None, 0, True)


def test_a_refusal_by_the_kernel():
    script("import time\ntime.sleep(0.3)\n")
    recorder = [RUNCHART, "record", "-q", "-o", "run.runchart", "--", sys.executable, "job.py"]
    subprocess.run([program("deny"), "process_vm_readv", "--", *recorder], check=True)
    assert_one_sentence(summary("run.runchart"), "the kernel does not let runchart read")


@pytest.mark.parametrize(("version", "words"), [(0x030F00F0, "3.15"), (0x030E00B1, "a preview")])
def test_a_version_that_is_not_known(version, words):
    """No such interpreter can be installed, so a program with its symbols stands in."""
    Path("python.c").write_text(
        f"#include <unistd.h>\nlong _PyRuntime[512], PyCode_Type[64] = {{1}}, PyCMethod_New;"
        f"long Py_Version = {version}; int main(void) {{ return usleep(300000); }}"
    )
    subprocess.run(["cc", "-rdynamic", "python.c", "-o", "python"], check=True)
    assert_one_sentence(record("./python"), words)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can record as another user")
def test_an_ordinary_user():
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, NOBODY, NOBODY)
        shutil.copy(RUNCHART, folder)
        job = ["/usr/bin/python3", "-c", "import time; time.sleep(0.5)"]
        argv = ["./runchart", "record", "-q", "-o", "run.runchart", "--", *job]
        subprocess.run(argv, cwd=folder, user=NOBODY, check=True)
        assert summary(f"{folder}/run.runchart")["python"]["top_lines"][0]["cause"] == "sleep"
