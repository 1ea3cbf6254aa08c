"""Runs that are slow because they wait."""

from __future__ import annotations

import os
import subprocess
import threading

from causes.case import PYTHON, Stage, shell, slow
from causes.servers import local_daemon, web_server

ADDRESS = r"127\.0\.0\.1:\d+"


@slow("network", names=f"curl.*{ADDRESS}")
def slow_server(stage: Stage) -> list[str]:
    return ["curl", "-s", web_server(stage, 2)]


@slow("network", names=f"{ADDRESS}.*one after another")
def loop_of_curl(stage: Stage) -> list[str]:
    return shell(f"for i in $(seq 40); do curl -s {web_server(stage, 0.05)}$i; done")


@slow("network", names=f"{ADDRESS}.*one after another")
def requests_from_python(stage: Stage) -> list[str]:
    script = f"""
        from urllib.request import urlopen
        for page in range(50):
            urlopen("{web_server(stage, 0.04)}%d" % page).read()
    """
    return [PYTHON, stage.write("crawl.py", script)]


@slow("network", names=ADDRESS)
def fetch_in_node(stage: Stage) -> list[str]:
    return ["node", stage.write("get.mjs", f'await fetch("{web_server(stage, 2)}");')]


@slow("service", names=r"daemon\.sock")
def slow_local_daemon(stage: Stage) -> list[str]:
    script = f"""
        import socket
        link = socket.socket(socket.AF_UNIX)
        link.connect("{local_daemon(stage, 0.5)}")
        for _ in range(4):
            link.sendall(b"status\\n")
            link.recv(100)
    """
    return [PYTHON, stage.write("client.py", script)]


@slow("lock", names=r"cache\.lock.*held by")
def held_lock(stage: Stage) -> list[str]:
    holder = stage.beside("flock", "cache.lock", *shell("echo; sleep 2"), stdout=subprocess.PIPE)
    assert holder.stdout and holder.stdout.readline()
    return ["flock", "cache.lock", "true"]


@slow("sync", names="sqlite3")
def commit_for_each_row(stage: Stage) -> list[str]:
    stage.write("rows.sql", "create table t(x);\n" + "insert into t values (1);\n" * 2500)
    return ["sqlite3", "rows.db", ".read rows.sql"]


@slow("sleep", names="polling with `(ls|test)")
def polling_loop(stage: Stage) -> list[str]:
    stage.beside(*shell("sleep 2; touch ready"))
    return shell("until ls ready 2> /dev/null; do sleep 0.2; done")


@slow("sleep", names=r"retry\.py")
def sleep_between_items(stage: Stage) -> list[str]:
    script = """
        import time
        for item in range(20):
            sum(range(200_000))
            time.sleep(0.1)
    """
    return [PYTHON, stage.write("retry.py", script)]


@slow("pipe", names="seq.*full pipe")
def slow_reader(stage: Stage) -> list[str]:
    script = "import os, time\nwhile os.read(0, 32768): time.sleep(0.05)"
    reader = stage.beside(PYTHON, stage.write("reader.py", script), stdin=subprocess.PIPE)
    stage.options["stdout"] = reader.stdin
    return ["seq", "200000"]


@slow("terminal", names="/dev/pts")
def prompt(stage: Stage) -> list[str]:
    keyboard, stage.options["stdin"] = os.openpty()
    for descriptor in keyboard, stage.options["stdin"]:
        stage.cleanup.callback(os.close, descriptor)
    answer = threading.Timer(2, os.write, (keyboard, b"y\n"))
    answer.start()
    stage.cleanup.callback(answer.join)
    return ["rm", "-i", stage.write("old.txt", "")]


@slow("timeout", names="curl.*timeout of 2")
def step_runs_into_timeout(stage: Stage) -> list[str]:
    return shell(f"timeout 2 curl -s {web_server(stage, 5)}; echo offline")


@slow("timeout", names=r"spin\.py.*timeout of 2")
def child_killed_at_its_limit(stage: Stage) -> list[str]:
    stage.write("spin.py", "while True: pass")
    script = """
        import subprocess, sys
        try:
            subprocess.run([sys.executable, "spin.py"], timeout=2)
        except subprocess.TimeoutExpired:
            pass
    """
    return [PYTHON, stage.write("driver.py", script)]
