"""Taking input: containers, encodings, several paths, cuts, limits and progress."""

import bz2
import gzip
import io
import lzma
import os
import pty
import random
import select
import signal
import subprocess
import tarfile
import zipfile
from pathlib import Path

import pytest
from harness import RUNCHART, run, summary

LOG = "# ninja log v5\n" + "".join(f"{n}\t{n + 50}\t0\tö{n}😀.o\t{n:x}\n" for n in range(400))
DATA = LOG.encode()


def zstd(data):
    return subprocess.check_output(["zstd", "-q"], input=data)


def tar(data, name="deep/er/log"):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        member = tarfile.TarInfo(name)
        member.size = len(data)
        archive.addfile(member, io.BytesIO(data))
    return packed.getvalue()


def zipped(data):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("README", "Not data.\n")
        archive.writestr("__MACOSX/._log", data)
        archive.writestr("log", data)
    return packed.getvalue()


def read(data, *flags):
    Path("input").write_bytes(data)
    return summary("input", *flags)


def refusal(data, *flags):
    Path("input").write_bytes(data)
    return run("summary", "input", *flags, status=2).stderr


FORMS = {
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zstd": zstd,
    "tar": tar,
    "zip": zipped,
    "tar.gz": lambda data: gzip.compress(tar(data)),
    "tar.bz2": lambda data: bz2.compress(tar(data)),
    "tar.zst in zip": lambda data: zipped(zstd(tar(data))),
    "joined gzips": lambda data: gzip.compress(data[:999]) + gzip.compress(data[999:]),
    "byte-order mark": lambda data: b"\xef\xbb\xbf" + data,
    "utf-16": lambda data: data.decode().replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be without a mark": lambda data: data.decode().encode("utf-16-be"),
    "utf-32": lambda data: data.decode().encode("utf-32"),
    "cr": lambda data: data.replace(b"\n", b"\r"),
    "crcrlf": lambda data: data.replace(b"\n", b"\r\r\n"),
    "empty lines": lambda data: b"\n" + data.replace(b"\n", b" \n\n"),
    "no last ending": lambda data: data[:-1],
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_plain_result(form):
    plain = read(DATA)
    assert (plain["task_count"], plain["complete"], plain["warnings"]) == (400, True, [])
    assert read(FORMS[form](DATA)) == plain
    assert summary("-", input=FORMS[form](DATA), text=False) == plain
    assert os.listdir() == ["input"]


@pytest.mark.parametrize("form", ["gzip", "xz", "tar", "tar.gz", "zip", "utf-16"])
def test_a_cut_file_gives_what_it_holds(form):
    whole = FORMS[form](DATA).rstrip(b"\0")
    result = read(whole[: len(whole) * 4 // 5 | 1])
    assert not result["complete"]
    assert 100 < result["task_count"] < 400
    assert "cut off" in result["warnings"][0]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-32"])
def test_half_a_character_becomes_a_replacement(encoding):
    text = LOG.replace("ö7😀", "ö7\ud83d") * 9
    names = {task["name"] for task in read(text.encode(encoding, "surrogatepass"))["tasks"]}
    assert len(names) == 400
    assert {"ö7\ufffd.o", "ö8😀.o"} <= names


def test_no_cut_crashes_or_invents_tasks():
    whole = gzip.compress(tar(DATA))
    for size in random.Random(1).sample(range(len(whole)), 25):
        Path("input").write_bytes(whole[:size])
        if run("summary", "input", status=None).returncode != 2:
            assert all(task["duration_s"] == 0.05 for task in summary("input")["tasks"])


def test_a_wrong_checksum_is_an_error():
    packed = bytearray(gzip.compress(DATA))
    packed[-6] ^= 1
    assert "input: offset" in refusal(packed)


def test_skipped_lines_are_counted():
    lines = DATA.split(b"\n")
    lines[7] = lines[9] = b"noise"
    result = read(b"\n".join(lines))
    assert (result["task_count"], result["complete"]) == (398, True)
    assert result["warnings"][0].startswith("Skipped 2 lines of input, first line 8: expected")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "input: it is empty"),
        (b"Dear diary,\n", "input: offset 0: not the start of a known format"),
        (b'{"name": "x"}', "traceEvents"),
        (b"PERFILE2" + bytes(99), "`perf script`"),
        (tar(b"Dear diary,\n"), "none of its files is in a known format"),
    ],
    ids=range(5),
)
def test_unusable_input_names_the_cause(data, message):
    assert message in refusal(data)


def test_format_and_run_are_checked():
    assert "one of runchart," in refusal(DATA, "--format", "gantt")
    assert "expected valid JSON" in refusal(DATA, "--format", "chrome")
    assert "--run 2" in refusal(DATA, "--run", "2")


def test_several_paths_make_one_run():
    Path("a").write_bytes(DATA)
    Path("b").write_text('[{"ph": "X", "name": "span", "ts": 0, "dur": 5}]')
    result = summary("a", "gone", "b", "a")
    assert result["task_count"] == 401
    assert any("gone" in warning for warning in result["warnings"])
    assert "gone" in run("summary", "gone", "lost", status=2).stderr


def test_a_folder_with_link_loops_and_pipes():
    Path("top/inner").mkdir(parents=True)
    Path("top/inner/log").write_bytes(DATA)
    Path("top/notes").write_text("chapter 1\n")  # could be folded stacks
    os.symlink("..", "top/inner/up")
    os.symlink("log", "top/inner/again")
    os.symlink("itself", "top/itself")
    os.mkfifo("top/pipe")
    result = summary("top")
    assert (result["format"], result["task_count"]) == ("ninja", 400)


@pytest.mark.parametrize(
    ("data", "flag", "tight", "loose"),
    [
        (gzip.compress(DATA), "--max-size", "4k", "1M"),
        (zipped(DATA), "--max-size", "4k", "1M"),
        (DATA + b"#" * 5000 + b"\n", "--max-line", "4k", "8k"),
        (DATA, "--max-items", "100", "1000"),
        (b'{"traceEvents": [], "x": ' + b"[" * 300 + b"]" * 300 + b"}", "--max-depth", "9", "400"),
        (gzip.compress(tar(gzip.compress(DATA))), "--max-nesting", "2", "3"),
    ],
    ids=range(6),
)
def test_each_limit_has_a_flag(data, flag, tight, loose):
    assert flag in refusal(data, flag, tight)
    assert read(data, flag, loose)["complete"]


@pytest.mark.parametrize(
    ("start", "filler", "flag"),
    [
        (b"# ninja log v5\n", b"x", "--max-line"),
        (b'{"traceEvents": [{"name": "', b"x", "--max-line"),
        (b'{"traceEvents": [', b" ", "--max-line"),
        (b'{"traceEvents": [', b"[", "--max-depth"),
    ],
)
def test_a_bomb_is_refused_by_default(start, filler, flag):
    assert flag in refusal(gzip.compress(start) + gzip.compress(filler * 2**20) * 4000)


def test_an_archive_of_zeros_is_refused_by_its_ratio():
    member = tarfile.TarInfo("zeros")
    member.size = 4000 * 2**20
    bomb = gzip.compress(member.tobuf()) + gzip.compress(bytes(2**20)) * 4000
    assert "--max-ratio" in refusal(bomb)


STEPS = b"0\t1\t0\ta\t1\n" * 2**17


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize("form", ["xz", "zstd", "tar.bz2"])
def test_the_ratio_is_found_before_the_items_are_parsed(form, piped):
    pack = FORMS[form.replace("tar.bz2", "bzip2")]
    member = tarfile.TarInfo("log")
    member.size = 2**30
    head = member.tobuf() if "tar" in form else b""
    Path("input").write_bytes(pack(head + DATA) + pack(STEPS) * 200)
    options = {"input": Path("input").read_bytes()} if piped else {}
    words = ["-" if piped else "input", "--max-items", 10**6]
    assert b"--max-ratio" in run("summary", *words, status=2, text=False, **options).stderr


def test_a_size_that_is_known_is_refused_before_the_items_are_parsed():
    Path("log").write_bytes(DATA + STEPS * 9)
    os.truncate("log", 9 * 2**30)
    assert "--max-size" in run("summary", "log", "--max-items", 10**6, status=2).stderr
    member = tarfile.TarInfo("log")
    member.size = 9 * 2**30
    assert "--max-size" in refusal(member.tobuf() + DATA)


def test_a_file_that_only_seems_to_pass_the_ratio_is_read_whole():
    comments = zstd((b"#" * 999 + b"\n") * 9000)
    noise = zstd(b"".join(b"#%x\n" % random.Random(n).getrandbits(8000) for n in range(3000)))
    packed = zstd(DATA[:999].rpartition(b"\n")[0] + b"\n") + comments + noise + zstd(DATA)
    result = read(packed)
    assert (result["task_count"], result["complete"]) == (400, True)
    assert summary("-", input=packed, text=False) == result


def test_a_file_that_is_passed_over_does_not_count():
    Path("folder").mkdir()
    Path("folder/a").write_bytes(zstd(DATA + (b"#" * 999 + b"\n") * 9000))
    Path("folder/b").write_bytes(zstd(bytes(2**20)) * 500)
    assert summary("folder")["task_count"] == 400


def test_progress_shows_on_a_terminal_and_an_interrupt_stops_it():
    terminal, child_end = pty.openpty()
    with subprocess.Popen(
        [RUNCHART, "summary", "-"],
        stdin=subprocess.PIPE,
        stderr=child_end,
        env={**os.environ, "TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        bufsize=0,
    ) as child:
        child.stdin.write(DATA)
        while not select.select([terminal], [], [], 0.05)[0]:
            child.stdin.write(b"\n")
        assert b"Reading standard input" in os.read(terminal, 4096)
        child.send_signal(signal.SIGINT)
        assert child.wait(timeout=60) == -signal.SIGINT
    os.close(terminal)
    os.close(child_end)


@pytest.mark.parametrize(
    ("command", "option"),
    [
        *(("summary", option) for option in ("run", "interval", "gpus")),
        *(
            ("summary", f"max-{of}")
            for of in ("size", "ratio", "line", "items", "depth", "nesting")
        ),
        ("report", "split"),
        ("gpu-log", "duration"),
        ("record", "duration"),
        ("record", "profile-rate"),
    ],
)
def test_zero_is_not_taken_for_the_default(command, option):
    done = run(command, f"--{option}", 0, status=125 if command == "record" else 2)
    assert f"--{option} must be more than 0" in done.stderr


@pytest.mark.parametrize("command", ["export --as csv", "report -f svg", "merge"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("trace.json", '[{"ph": "X", "name": "a", "pid": 1, "ts": 0, "dur": 5}]'),
        (".ninja_log", LOG),
        ("zlib-1.2-r0/do_compile", "Event: TaskStarted\nStarted: 1.00\nEnded: 2.00\n"),
    ],
    ids=["trace", "ninja", "buildstats"],
)
def test_no_command_replaces_a_file_that_it_found_in_a_folder(command, name, text):
    found = Path("folder", name)
    found.parent.mkdir(parents=True)
    found.write_text(text)
    assert "also an input" in run(*command.split(), "folder", "-o", found, status=2).stderr
    assert found.read_text() == text
    Path("folder/result").write_text("earlier")
    run(*command.split(), "folder", "-o", "folder/result")
    assert Path("folder/result").read_bytes() != b"earlier"


def test_only_the_files_that_were_read_are_kept_from_being_replaced():
    Path("folder").mkdir()
    Path("folder/logs.tar").write_bytes(tar(DATA))
    Path("folder/notes.log").write_text("Dear diary,\n")
    os.link("folder/logs.tar", "other-name")
    for output in ("folder/logs.tar", "other-name"):
        done = run("export", "--as", "csv", "folder", "-o", output, status=2)
        assert "also an input" in done.stderr
    run("export", "--as", "csv", "folder", "-o", "folder/notes.log")
    assert Path("folder/notes.log").read_text().count("\n") == 401
