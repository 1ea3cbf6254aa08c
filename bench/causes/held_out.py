"""Slow runs that were written after the rules, and whose first score is reported apart."""

from __future__ import annotations

import socket
import subprocess
from functools import partial

from causes.case import CORES, Stage, shell, slow
from causes.servers import local_daemon, web_server
from causes.waiting import ADDRESS

held_out = partial(slow, held_out=True)


def java(stage: Stage, name: str, body: str) -> list[str]:
    stage.write(
        f"{name}.java",
        f"class {name} {{ public static void main(String[] a) throws Exception {{ {body} }} }}",
    )
    stage.prepare(f"javac {name}.java")
    return ["java", name]


@held_out("network", names=f"wget.*{ADDRESS}")
def wget_a_list(stage: Stage) -> list[str]:
    url = web_server(stage, 0.1)
    stage.write("urls", "".join(f"{url}{i}\n" for i in range(25)))
    return ["wget", "-q", "-i", "urls"]


@held_out("network", names=f"{ADDRESS}.*one after another")
def requests_from_perl(stage: Stage) -> list[str]:
    script = f'use HTTP::Tiny; HTTP::Tiny->new->get("{web_server(stage, 0.03)}$_") for 1 .. 70;'
    return ["perl", stage.write("mirror.pl", script)]


@held_out("network", names=ADDRESS)
def request_from_java(stage: Stage) -> list[str]:
    body = f"""java.net.http.HttpClient.newHttpClient().send(
        java.net.http.HttpRequest.newBuilder(java.net.URI.create("{web_server(stage, 3)}")).build(),
        java.net.http.HttpResponse.BodyHandlers.discarding());"""
    return java(stage, "Fetch", body)


@held_out("service", names=r"daemon\.sock")
def daemon_from_node(stage: Stage) -> list[str]:
    script = f"""
        const link = require("net").connect("{local_daemon(stage, 0.2)}");
        let left = 12;
        link.on("data", () => (--left ? link.write("next\\n") : link.end())).write("first\\n");
    """
    return ["node", stage.write("ask.js", script)]


@held_out("lock", names=r"spool\.lock.*held by")
def lock_from_perl(stage: Stage) -> list[str]:
    take = 'open my $f, ">>", "spool.lock"; flock $f, 2; $| = 1; print "\\n"; sleep shift;'
    holder = stage.beside("perl", stage.write("spool.pl", take), "3", stdout=subprocess.PIPE)
    assert holder.stdout and holder.stdout.readline()
    return ["perl", "spool.pl", "0"]


@held_out("sync", names="git")
def git_syncs_each_object(stage: Stage) -> list[str]:
    stage.prepare("git init -q; for i in $(seq 4000); do echo $i > f$i; done")
    return ["git", "-c", "core.fsync=all", "add", "."]


@held_out("sleep", names="rsync")
def rsync_with_a_bandwidth_limit(stage: Stage) -> list[str]:
    return ["rsync", "--bwlimit=1000", stage.words("data", 2.5), "copy"]


@held_out("sleep", names="curl")
def curl_retries_a_closed_port(stage: Stage) -> list[str]:
    closed = stage.cleanup.enter_context(socket.socket())
    closed.bind(("127.0.0.1", 0))
    url = f"http://127.0.0.1:{closed.getsockname()[1]}"
    return shell(f"curl -s --retry 2 --retry-connrefused {url}; true")


@held_out("pipe", names="feed")
def input_from_a_slow_fifo(stage: Stage) -> list[str]:
    stage.prepare("mkfifo feed")
    stage.beside(*shell("for i in $(seq 25); do echo $i; sleep 0.1; done > feed"))
    return ["sort", "feed"]


@held_out("timeout", names="wget")
def wget_gives_up(stage: Stage) -> list[str]:
    return shell(f"wget -q --tries=1 --timeout=2 {web_server(stage, 5)} || echo offline")


@held_out("parallel-flag", names=f"ctest -j {CORES}")
def ctest_without_jobs(stage: Stage) -> list[str]:
    tests = (f'add_test(t{i} awk "BEGIN {{ while (n++ < {8 + i}e6); }}")\n' for i in range(8))
    stage.write("CTestTestfile.cmake", "".join(tests))
    return ["ctest"]


@held_out("parallel-flag", names="zstd -T0")
def tar_with_zstd(stage: Stage) -> list[str]:
    return ["tar", "-I", "zstd -12", "-cf", "data.tar.zst", stage.words("data", 40)]


@held_out("loop", "parallel-flag", names="xz")
def find_runs_one_at_a_time(stage: Stage) -> list[str]:
    for i in range(8):
        stage.words(f"{i}.log", 1)
    return ["find", ".", "-name", "*.log", "-exec", "xz", "{}", ";"]


@held_out("pipeline", names="sed")
def sed_holds_the_pipeline(stage: Stage) -> list[str]:
    return shell(rf"cat {stage.words('text', 6)} | sed -E 's/(\w+) (\w+)/\2 \1/g' | wc")


@held_out("late-start", names="z-huge")
def largest_file_last(stage: Stage) -> list[str]:
    for i in range(6 * CORES):
        stage.words(f"{i}.txt", 0.8)
    stage.words("z-huge.txt", 4)
    return shell(f"ls *.txt | xargs -n 1 -P {CORES} xz")


@held_out("oversubscribed", names="threads were ready")
def make_with_unlimited_jobs(stage: Stage) -> list[str]:
    stage.project([15] * (16 * CORES))
    return ["make", "-j"]


@held_out("lock-queue", names="Ledger")
def java_threads_share_a_monitor(stage: Stage) -> list[str]:
    body = """for (int t = 0; t < 4; t++) new Thread(() -> {
        var data = new byte[1 << 20];
        for (int i = 0; i < 300; i++) synchronized (a) {
            try { java.security.MessageDigest.getInstance("MD5").digest(data); }
            catch (Exception e) { return; }
        } }).start();"""
    return java(stage, "Ledger", body)


@held_out("tiny-processes", names="chmod")
def find_starts_a_process_for_each_file(stage: Stage) -> list[str]:
    stage.prepare("mkdir tree; cd tree; seq 4000 | xargs touch")
    return ["find", "tree", "-type", "f", "-exec", "chmod", "644", "{}", ";"]


@held_out("repeated", names="md5sum.*10 times")
def the_same_checksum_again(stage: Stage) -> list[str]:
    stage.prepare("head -c 120M /dev/urandom > image")
    return shell('for host in $(seq 10); do echo "$host $(md5sum image)"; done')


@held_out("tiny-io", names=r"log\.js")
def node_writes_unbuffered(stage: Stage) -> list[str]:
    script = """
        const fs = require("fs"), fd = fs.openSync("out.csv", "w");
        for (let i = 0; i < 15e5; i++) fs.writeSync(fd, i + "\\n");
    """
    return ["node", stage.write("log.js", script)]
