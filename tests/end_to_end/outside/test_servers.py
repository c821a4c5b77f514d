"""Redis and PostgreSQL under load are attached to and left 100 times, and fail no request."""
import contextlib
import itertools
import random
import re
import signal
import socket
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from support.commands import output_of
from support.outside import needs_perf
from support.processes import wait_until
from support.servers import postgres, postgres_tool, redis, started
from support.visits import visit

VISITS = 100


def visit_often(bench, pids):
    """Returns the stacks of all the visits that were not killed."""
    plans = itertools.cycle(itertools.product(["duration", "killed", "interrupted", "killed"],
                                              [[], ["--switches"]]))

    def stacks_of(seed, plan):
        way, flags = plan
        recorded = visit(bench, pids, way, ["-F", 1000, *flags], random.Random(seed))
        return recorded.stacks() if recorded else Counter()

    # Two at a time, so that one also comes and goes while another samples.
    with ThreadPoolExecutor(2) as visitors:
        return sum(visitors.map(stacks_of, range(VISITS), plans), Counter())


def assert_whole_stacks(stacks, *paths):
    """Each path is functions that some stack must hold, in that order."""
    # A remainder, such as the time in the kernel, has no stack to be whole.
    walked = Counter({stack: cost for stack, cost in stacks.items()
                      if not all(name.startswith("[") for name in stack)})
    cut = Counter({stack: cost for stack, cost in walked.items()
                   if not {"_start", "start_thread"} & set(stack[:3])})
    assert cut.total() < 0.02 * walked.total(), cut.most_common(10)
    for path in paths:
        assert any([name for name in stack if name in path] == path for stack in walked), (
            path, walked.most_common(10))


def count_in_redis(path, key, rounds_per_connection, is_over):
    """Checks every answer, and returns how often it raised the counter."""
    count = 0
    while not is_over.is_set():
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(30)
            connection.connect(str(path))
            answers = connection.makefile("rb")
            for _ in range(rounds_per_connection):
                connection.sendall(f"INCR {key}\r\nKEYS none*\r\n".encode() * 10)
                for count in range(count + 1, count + 11):
                    assert answers.readline() + answers.readline() == b":%d\r\n*0\r\n" % count
                if is_over.wait(0.002):
                    break
    return count


def test_redis_fails_no_request(bench):
    needs_perf(bench)
    folder, is_over = bench.new_folder(), threading.Event()
    path = folder / "redis.sock"

    def ask(*words):
        return output_of("redis-cli", "-s", path, *words)

    with redis(folder) as server, ThreadPoolExecutor(2) as clients:
        ask("mset", *range(10_000))
        counts = {key: clients.submit(count_in_redis, path, key, rounds, is_over)
                  for key, rounds in [("lasting", 10**9), ("fleeting", 1)]}
        try:
            stacks = visit_often(bench, [server.process.pid])
        finally:
            is_over.set()
        for key, count in counts.items():
            assert int(ask("get", key)) == count.result() > VISITS
        assert {"total_error_replies:0", "rejected_connections:0"} <= set(ask("info").split())
        assert server.news() == ""
    assert_whole_stacks(stacks, ["main", "aeMain", "processCommand", "call", "keysCommand"])


@contextlib.contextmanager
def pgbench(folder, name, transactions, *flags):
    """Keeps up the load, then checks that nothing failed, and appends how much was done."""
    log = folder / f"{name}.log"
    with started(postgres_tool("pgbench"), "-h", folder, "-U", "postgres", "--no-vacuum",
                 "--time=3600", *flags, "postgres", log=log) as client:
        yield
        assert client.poll() is None, log.read_text()
        client.send_signal(signal.SIGALRM)  # which is how it learns that its time is up
        assert client.wait(60) == 0, log.read_text()
    summary = log.read_text()
    assert not re.search(r"error|abort|failed transactions: [1-9]", summary), summary
    transactions.append(int(re.search(r"actually processed: (\d+)", summary)[1]))


def test_postgresql_fails_no_request(bench):
    needs_perf(bench)
    folder, transactions = bench.new_folder(), []
    login = ["-h", folder, "-U", "postgres"]

    def ask(query):
        return output_of(postgres_tool("psql"), *login, "-XAtc", query, inherit=False).split()

    with postgres(folder) as server:
        output_of(postgres_tool("pgbench"), *login, "--initialize", "postgres", inherit=False)
        with pgbench(folder, "lasting", transactions, "--client=2", "--rate=500"):
            # Those of our own queries may be gone by the time of a visit.
            lasting = "select pid from pg_stat_activity where application_name <> 'psql'"
            wait_until(lambda: len(ask(f"{lasting} and query ~ 'pgbench_[ah]|END'")) == 2)
            pids = [server.process.pid, *ask(lasting)]
            with pgbench(folder, "fleeting", transactions, "--connect", "--rate=50"):
                stacks = visit_often(bench, pids)
        assert min(transactions) > 0
        assert ask("select count(*) from pgbench_history") == [str(sum(transactions))]
        assert server.news() == ""
    # Only a backend that was forked during a visit can be seen starting.
    assert_whole_stacks(stacks, ["main", "PostmasterMain", "PostgresMain", "PortalRun"],
                        ["main", "PostmasterMain", "PostgresMain", "InitPostgres"])
