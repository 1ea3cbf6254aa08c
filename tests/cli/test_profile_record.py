"""`record --profile` with the real profilers: builtin, perf, gperftools and py-spy."""

import contextlib
import functools
import json
import os
import pwd
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from harness import RUNCHART, program, record, run, summary
from profiles import share, stacks, top
from recording import finished_summary, recorder, wait_until

HOT = program("hot_split")
FAST = ["--profile=builtin", "--profile-rate=500"]
# The loop makes no system call: a busy kernel would switch tasks there, and py-spy counts a thread
# that waits for a CPU as running.
PYTHON_SPLIT = """
import os, signal
def heavy():
    for _ in range(30000): pass
def light():
    for _ in range(10000): pass
signal.signal(signal.SIGVTALRM, lambda *_: os._exit(7))
signal.setitimer(signal.ITIMER_VIRTUAL, 1.5)
while True:
    heavy()
    light()
"""


@functools.cache
def verdicts():
    lines = run("record", "--profile=help").stdout.splitlines()
    return {name.split()[0]: verdict.strip() for name, verdict in zip(lines[::2], lines[1::2])}


def need(profiler):
    verdict = verdicts().get(profiler, "not in this build")
    if not verdict.startswith("works"):
        pytest.skip(f"{profiler}: {verdict}")


def compile_to(output, source, *flags, compiler="cc"):
    language = "c++" if compiler == "c++" else "c"
    command = [compiler, "-O2", "-x", language, "-", "-o", output, *flags]
    subprocess.run(command, input=source, text=True, check=True)


def spinner(declaration):
    """The source of a function that takes a fifth of a second of CPU time."""
    return f"""
        #include <time.h>
        __attribute__((noinline)) {declaration} {{
            while (clock() < CLOCKS_PER_SEC / 5)
                for (volatile int i = 0; i < 200000; i++) {{}}
            return 0;
        }}
    """


def assert_split(counts, tolerance=0.08):
    heavy, light = share(counts, "heavy"), share(counts, "light")
    assert heavy + light > 0.7
    assert heavy / (heavy + light) == pytest.approx(0.75, abs=tolerance)


@pytest.mark.parametrize("profiler", ["builtin", "perf", "pprof"])
def test_finds_the_split_behind_a_shell_and_keeps_the_status(profiler):
    need(profiler)
    command = f"echo out; {shlex.quote(HOT)} 600 7; exit $?"
    done = run("record", f"--profile={profiler}", "--", "sh", "-c", command, status=7)
    result, counts = summary("sh.runchart"), stacks("sh.runchart")
    assert (done.stdout, result["exit_code"], result["warnings"]) == ("out\n", 7, [])
    assert {task["name"] for task in result["tasks"]} == {"sh", "hot_split"}
    assert_split(counts)
    assert share(counts, "hot_split", "main", "work") == pytest.approx(share(counts, "work"))
    assert result["profile"]["samples"] == pytest.approx(60, rel=0.4)
    assert "heavy" in done.stderr
    assert "runchart report sh.runchart" in done.stderr
    viewer = {"perf": "perf report -i ./sh.perf.data", "pprof": "pprof -top ./sh.gperftools/cpu_"}
    assert viewer.get(profiler, "") in done.stderr


@pytest.mark.once
def test_py_spy_finds_the_split_and_says_what_it_missed():
    need("py-spy")
    Path("split.py").write_text(PYTHON_SPLIT)
    command = f"{shlex.quote(sys.executable)} split.py; exit $?"
    flags = ["--profile=py-spy", "--profile-rate=400"]
    done = run("record", *flags, "--", "sh", "-c", command, status=7)
    assert done.stdout == ""
    assert "not sampled" in " ".join(summary("sh.runchart")["warnings"])
    assert_split(stacks("sh.runchart"), tolerance=0.12)
    assert Path("sh.py-spy.txt").stat().st_size > 0


@pytest.mark.once
@pytest.mark.parametrize(("profiler", "kept"), [("py-spy", "py-spy.txt"), ("perf", "perf.data")])
def test_a_profiler_s_own_file_holds_no_secret(profiler, kept):
    need(profiler)
    # Near the top of its stack, as a shell's loop is, perf's copies reach the arguments.
    work = {
        "py-spy": [sys.executable, "-c", PYTHON_SPLIT.replace("1.5", "0.5")],
        "perf": ["sh", "-c", "i=0; while [ $i -lt 100000 ]; do i=$((i + 1)); done; exit 7", "sh"],
    }
    flags = ["-q", "-o", "run.runchart", f"--profile={profiler}"]
    command = ["env", "-i", *work[profiler], "--password", "head hunter2"]
    # The kernel leaves a random gap below the arguments, which now and then puts them out of reach.
    for _ in range(10):
        run(*flags, "--", *command, status=7)
        content = Path(f"run.{kept}").read_bytes()
        assert b"hunter2" not in content
        if b"--password" in content:
            break
        Path(f"run.{kept}").unlink()
    assert b"--password" in content
    assert summary(f"run.{kept}" if profiler == "py-spy" else "run.runchart")["profile"]["samples"]


def test_py_spy_without_python_is_a_warning():
    need("py-spy")
    result = record("sh", "-c", "exit 3", flags=["--profile=py-spy"], status=3)
    assert "Profiling with py-spy failed" in result["warnings"][0]
    assert os.listdir() == ["run.runchart"]


@pytest.mark.once
@pytest.mark.parametrize("profiler", ["builtin", "perf", "pprof"])
def test_an_ordinary_user_finds_the_split(profiler):
    need(profiler)
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        pytest.skip("this kernel denies perf events to ordinary users")
    flag = "--profile" if profiler == "builtin" else f"--profile={profiler}"
    nobody = pwd.getpwnam("nobody")
    identity = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o777)
        for path in (RUNCHART, HOT):
            shutil.copy(path, folder)
        command = ["./runchart", "record", flag, "sh", "-c", "./hot_split 600 7; exit $?"]
        options = identity if os.geteuid() == 0 else {}
        done = subprocess.run(
            command, cwd=folder, capture_output=True, text=True, check=False, **options
        )
        assert done.returncode == 7, done.stderr
        assert ("profiling with builtin at 99 Hz" in done.stderr) == (flag == "--profile")
        counts = stacks(f"{folder}/sh.runchart")
    assert_split(counts)
    assert share(counts, "main", "work") > 0.9


@pytest.mark.parametrize(
    ("mode", "caller"),
    [("thread", "work_in_thread"), ("signal", "main"), ("deep", "[truncated]")],
)
def test_builtin_reaches_the_outermost_caller(mode, caller):
    need("builtin")
    result = record(HOT, 200, 0, mode, flags=FAST)
    assert share(stacks("run.runchart"), caller, "work") > 0.8
    assert ("deeper than" in " ".join(result["warnings"])) == (mode == "deep")


def test_builtin_samples_have_times():
    need("builtin")
    result = record("sh", "-c", f"{HOT} 100; {RUNCHART} mark --phase b; {HOT} 200", flags=FAST)
    later = stacks("run.runchart", "--from", result["phases"][-1]["start_s"])
    assert share(later, "work") * later.total() == pytest.approx(100, rel=0.3)


def test_builtin_samples_processes_shorter_than_its_period():
    need("builtin")
    loop = f"i=0; while [ $i -lt 200 ]; do {HOT} 5; i=$((i+1)); done"
    record("sh", "-c", loop, flags=["--profile=builtin"])
    counts = stacks("run.runchart")
    # A second of work is 99 samples; with a fixed period of 10 ms there would be next to none.
    assert 45 < share(counts, "main", "work") * counts.total() < 160


@pytest.mark.once
def test_builtin_names_cpp_in_a_library_that_is_opened_and_removed():
    need("builtin")
    library = f"""
        #include <time.h>
        namespace grid {{ {spinner("int solve(int)")} }}
        extern "C" int entry() {{ volatile int r = grid::solve(1); return r; }}
    """
    compile_to("plugin.so", library, "-shared", "-fPIC", compiler="c++")
    host = """
        #include <dlfcn.h>
        int main(void) {
            volatile int r = ((int (*)(void))dlsym(dlopen("./plugin.so", RTLD_NOW), "entry"))();
            return r;
        }
    """
    compile_to("host", host, "-no-pie", "-ldl")
    record("./host", flags=FAST)
    os.remove("plugin.so")
    os.remove("host")
    assert share(stacks("run.runchart"), "main", "entry", "grid::solve") > 0.7


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_builtin_uses_a_debug_file_only_if_it_matches(build_id):
    need("builtin")
    source = spinner("int secret(void)") + "int main(void) { volatile int r = secret(); return r; }"
    compile_to("app", source, f"-Wl,--build-id={build_id}")
    compile_to("other", source + "int more;", f"-Wl,--build-id={build_id}")
    listing = subprocess.run(["nm", "app"], capture_output=True, text=True, check=True).stdout
    address = next(int(line[:16], 16) for line in listing.splitlines() if line.endswith(" secret"))
    subprocess.run(["objcopy", "--only-keep-debug", "app", "app.debug"], check=True)
    subprocess.run(["objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app"], check=True)
    assert next(iter(top(record("./app", flags=FAST)))) == "secret"
    subprocess.run(["objcopy", "--only-keep-debug", "other", "app.debug"], check=True)
    assert next(iter(top(record("./app", flags=FAST)))) == f"app+{address:#x}"


def test_builtin_tells_apart_programs_written_to_one_path():
    need("builtin")
    for name in ("first", "second"):
        main = f"int main(void) {{ volatile int r = {name}(); return r; }}"
        compile_to(name, spinner(f"int {name}(void)") + main)
    script = "cp first app; ./app; read go; cp second app; ./app"
    with recorder(*FAST, "--", "sh", "-c", script) as process:
        export = ["export", "run.runchart", "--as", "folded", "-o", "-"]
        wait_until(lambda: ";first" in run(*export, status=None).stdout)
        process.stdin.close()
        finished_summary(process)
    counts = stacks("run.runchart")
    assert min(share(counts, "app", "first"), share(counts, "app", "second")) > 0.25


@pytest.mark.once
@pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")
def test_builtin_names_jit_code():
    need("builtin")
    script = """
        function crunch(x) { for (let i = 0; i < 1e6; i++) x = (x * 31 + i) | 0; return x; }
        let sum = 0;
        while (process.cpuUsage().user < 5e5) sum = crunch(sum);
        console.log(process.pid);
    """
    done = run("record", "-q", *FAST, "--", "node", "--perf-basic-prof", "-e", script)
    os.remove(f"/tmp/perf-{done.stdout.strip()}.map")
    counts = stacks("node.runchart")
    assert sum(n for stack, n in counts.items() if "crunch" in stack[-1]) > counts.total() / 4


def test_builtin_waits_for_a_jit_map_that_is_written_at_exit():
    need("builtin")
    source = """
        #include <stdio.h>
        #include <string.h>
        #include <sys/mman.h>
        #include <time.h>
        #include <unistd.h>
        __attribute__((noinline)) void spin(void) { for (volatile int i = 0; i < 200000; i++) {} }
        int main(void) {
            char path[64], *code = mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            memcpy(code, spin, 128);
            __builtin___clear_cache(code, code + 128);
            while (clock() < CLOCKS_PER_SEC / 4)
                ((void (*)(void))code)();
            sprintf(path, "/tmp/perf-%d.map", getpid());
            fprintf(fopen(path, "w"), "%lx 80 compiled late\\n", (long)code);
            return puts(path) < 0;
        }
    """
    compile_to("jit", source, "-fno-stack-protector")
    os.remove(run("record", "-q", *FAST, "--", "./jit").stdout.strip())
    assert next(iter(top(summary("jit.runchart")))) == "compiled late"


@pytest.mark.parametrize("profiler", ["builtin", "perf", "pprof"])
def test_a_missing_command_is_the_only_error(profiler):
    need(profiler)
    done = run("record", f"--profile={profiler}", "--", "./missing", status=127)
    assert len(done.stderr.splitlines()) == 1
    assert os.listdir() == []


@contextlib.contextmanager
def started(*command, **options):
    with subprocess.Popen(command, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def children(pid):
    return Path(f"/proc/{pid}/task/{pid}/children").read_text().split()


@pytest.mark.parametrize("profiler", ["builtin", "perf"])
def test_attaching_takes_in_existing_children_and_threads(profiler):
    need(profiler)
    with started("sh", "-c", f"{HOT} 100000 0 thread; true") as shell:
        wait_until(lambda: any(len(os.listdir(f"/proc/{p}/task")) > 1 for p in children(shell.pid)))
        flags = [f"--profile={profiler}", "--profile-rate=500", "--duration=0.4s"]
        run("record", "-q", "-o", "run.runchart", *flags, "--pid", shell.pid)
        assert shell.poll() is None
    assert share(stacks("run.runchart"), "hot_split", "work_in_thread", "heavy") > 0.8


def test_builtin_counts_what_it_lost():
    need("builtin")
    script = f"kill -STOP $PPID; {HOT} 300; kill -CONT $PPID"
    flags = ["--capture=poll", "--profile=builtin", "--profile-rate=4000"]
    result = record("sh", "-c", script, flags=flags)
    warning = next(text for text in result["warnings"] if "stack samples were lost" in text)
    lost = int(warning.split()[0].replace(",", ""))
    assert lost > 300
    assert lost + result["profile"]["samples"] == pytest.approx(1200, rel=0.4)


def test_a_killed_recorder_leaves_its_samples():
    need("builtin")

    def samples():
        done = run("summary", "--json", "run.runchart", status=None)
        return done.returncode == 0 and json.loads(done.stdout)["profile"]

    with started(RUNCHART, "record", "-o", "run.runchart", *FAST, "--", HOT, "100000") as recorder:
        wait_until(lambda: (samples() or {"samples": 0})["samples"] > 20)
        recorder.kill()
    result = summary("run.runchart")
    assert (result["complete"], next(iter(top(result)))) == (False, "heavy")


def test_gperftools_reads_past_a_forked_childs_copy():
    need("pprof")
    record(HOT, 400, 0, "fork", flags=["--profile=pprof"])
    assert_split(stacks("run.runchart"), tolerance=0.12)


@pytest.mark.parametrize("launcher", [["sh", "-c", 'exec "$0"'], ["env"]])
def test_gperftools_timer_does_not_kill_a_static_program(launcher):
    need("pprof")
    compile_to("static", spinner("int spin(void)") + "int main() { return spin() + 3; }", "-static")
    result = record(*launcher, "./static", flags=["--profile=pprof"], status=3)
    assert "linked statically" in result["warnings"][0]


@pytest.mark.once
def test_gperftools_adds_only_its_own_line_and_keeps_other_preloads():
    need("pprof")
    command = ["bash", "-c", "echo $LD_PRELOAD"]
    done = run("record", "-q", "--profile=pprof", *command, env={"LD_PRELOAD": "libm.so.6"})
    first, library, guard = done.stdout.strip().split(":")
    assert (first, "libprofiler" in library, os.path.exists(guard)) == ("libm.so.6", True, False)
    assert [line[:8] for line in done.stderr.splitlines() if "runchart" not in line] == ["PROFILE:"]
