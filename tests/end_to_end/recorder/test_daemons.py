"""Servers: they go into the background, and give their processes titles."""
import fcntl
import os
import signal
import socket
import time

import pytest

from support.commands import PATIENCE_S, run
from support.recording import Recorded


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def start_by_hand(bench, folder, *command, **variables):
    done = run(command, cwd=folder,
               env={"LD_PRELOAD": bench.agent, "CALLSIFT_OUTPUT": "run", **variables})
    assert done.returncode == 0, done.stderr
    return Recorded(bench, folder / "run", done)


def await_the_recorder(recorded):
    with recorded.recording.open() as file:
        fcntl.flock(file, fcntl.LOCK_SH)


def process_names(recorded):
    return sorted(row["name"] for row in recorded.json("--by", "process")["processes"])


def start_daemon(bench, way, **variables):
    folder = bench.new_folder()
    os.mkfifo(folder / "orders")
    return folder / "orders", start_by_hand(bench, folder, bench.program("beginnings/daemon.c"),
                                            way, folder / "orders", **variables)


@pytest.mark.parametrize("way", ["libc", "twice", "spawn"])
def test_a_bare_preload_follows_a_daemon_to_its_end(bench, way):
    orders, recorded = start_daemon(bench, way)
    orders.write_text("go")
    await_the_recorder(recorded)
    assert recorded.under("serve") > 150_000
    assert "serve" in recorded.callgrind.read_text()


def test_both_files_are_there_when_the_first_process_has_exited(bench):
    orders, recorded = start_daemon(bench, "twice")
    found = recorded.recording.exists(), recorded.callgrind.exists()
    orders.write_text("go")
    await_the_recorder(recorded)
    assert found == (True, True)


def test_a_bare_preload_can_be_told_to_leave_a_daemon_alone(bench):
    orders, recorded = start_daemon(bench, "twice", CALLSIFT_WAIT_CHILDREN=0)
    await_the_recorder(recorded)
    orders.write_text("go")
    assert "left children running" in " ".join(recorded.report["notes"])


def test_processes_show_their_own_titles_and_are_selected_by_them(bench):
    recorded = bench.record(bench.program("beginnings/daemon.c"), "titles")
    assert process_names(recorded) == ["daemon", "janitor", "pool: logger", "pool: server idle"]
    work = {"serve", "write_logs", "clean_up"}
    for wanted, expected in [("pool: logger", {"write_logs"}), ("pool: server", {"serve"}),
                             ("janitor", {"clean_up"}), ("daemon", work)]:
        functions = recorded.json("--process", wanted)["functions"]
        assert {function["name"] for function in functions} & work == expected
    merged = recorded.recording.with_name("merged")
    other = bench.record(bench.program("beginnings/starts.c")).recording
    assert bench.run("merge", recorded.recording, other, "-o", merged).returncode == 0
    assert "pool: logger" in process_names(Recorded(bench, merged))


def test_the_child_of_a_process_with_a_title_has_that_for_its_command(bench):
    recorded = bench.record(bench.program("beginnings/daemon.c"), "heir")
    commands = [row["command"] for row in recorded.json("--by", "process")["processes"]]
    assert ["pool: master"] in commands, commands


def test_redis_in_the_background(bench):
    folder = bench.new_folder()
    recorded = start_by_hand(bench, folder, "redis-server", "--daemonize", "yes", "--port", 0,
                             "--unixsocket", folder / "s", "--pidfile", folder / "pid",
                             "--save", "")
    wait_until(lambda: run(["redis-cli", "-s", folder / "s", "ping"]).stdout == "PONG\n")
    run(["redis-cli", "-s", folder / "s", "eval", "for i = 1, 3e7 do end", 0])
    run(["redis-cli", "-s", folder / "s", "shutdown"])
    await_the_recorder(recorded)
    assert recorded.under("aeMain") > 30_000


def test_nginx_in_the_background(bench):
    folder = bench.new_folder()
    temporary = "".join(f"{kind}_temp_path {folder}/{kind};"
                        for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "conf").write_text(
        f"worker_processes 2; pid {folder}/pid; error_log {folder}/log; events {{}} http {{"
        f"access_log off; {temporary} server {{ listen unix:{folder}/s; return 200 fine; }} }}")
    recorded = start_by_hand(bench, folder, "/usr/sbin/nginx", "-e", folder / "log", "-c",
                             folder / "conf")
    wait_until(lambda: (folder / "pid").exists() and (folder / "pid").read_text())
    try:
        for _ in range(5000):
            with socket.socket(socket.AF_UNIX) as client:
                client.connect(str(folder / "s"))
                client.sendall(b"GET / HTTP/1.0\r\n\r\n")
                assert b"200 OK" in client.recv(1000)
    finally:
        os.kill(int((folder / "pid").read_text()), signal.SIGQUIT)
    await_the_recorder(recorded)
    names = process_names(recorded)
    assert sum(name.startswith("nginx: worker process") for name in names) == 2
    assert sum(name.startswith("nginx: master process") for name in names) == 1
    assert recorded.json("--process", "nginx: worker process")["total"] > 10_000
