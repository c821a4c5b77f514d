"""Real programs and language runtimes give the output that they give bare, and a sensible profile.

With `-s`, each test prints its share of complete stacks.
"""
import re
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import PROGRAMS, ROOT
from support.commands import output_of, run
from support.hazards import HANG_S, MODES, shell_status, truncated
from support.outside import without_perf

LIGHTEST_AND_HEAVIEST = {name: MODES[name] for name in ("default", "4kHz-switches")}
both_extremes = pytest.mark.parametrize("mode", LIGHTEST_AND_HEAVIEST.values(),
                                        ids=LIGHTEST_AND_HEAVIEST)


def same_as_bare(bench, mode, *command, status=0, **options):
    bare = run(command, cwd=bench.new_folder(), **options)
    assert shell_status(bare) == status, bare.stderr
    recorded = bench.record(*command, flags=["--quiet"], status=None, **mode, **options)
    done = recorded.done
    assert (shell_status(done), done.stdout, done.stderr) == (status, bare.stdout, bare.stderr)
    return recorded


def assert_sensible(recorded, *patterns, complete=0.95):
    """Some frame matches each pattern, most time has a stack, and enough stacks are whole."""
    stacks, walks = recorded.stacks(), recorded.report["stacks"]
    print(f"\nFIGURE {recorded.report['run']['command'][0]}: {walks}")
    names = {name for stack in stacks for name in stack}
    for pattern in patterns:
        assert any(re.search(pattern, name) for name in names), (pattern, stacks.most_common(5))
    assert stacks["[unsampled]", ] + stacks["[lost]", ] < sum(stacks.values()) / 2
    assert sum(truncated(recorded).values()) <= (1 - complete) * walks["walked"] + 3, walks


@both_extremes
def test_parallel_build(bench, mode):
    sources = ["unwinder/loaded_elf", "unwinder/x86_64/row", "unwinder/x86_64/code_patterns"]
    rules = "all: a0.o a1.o a2.o\n\tg++ -shared $^ -o all.so && cksum all.so\n" + "".join(
        f"a{index}.o:\n\t@g++ -std=c++20 -O2 -fPIC -I{ROOT} -c {ROOT}/{source}.cpp -o $@\n"
        for index, source in enumerate(sources))
    recorded = same_as_bare(bench, mode, "make", "-j3", "-f", "-", input=rules)
    assert_sensible(recorded, "toplev::main")
    processes = [thread["process"] for thread in recorded.json("--by", "thread")["threads"]]
    assert processes.count("cc1plus") == len(sources)


@both_extremes
def test_cpython(bench, mode):
    script = PROGRAMS / "real/threads_and_children.py"
    recorded = same_as_bare(bench, mode, "/usr/bin/python3", script)
    assert_sensible(recorded, "Thread.run", "deflate")


@both_extremes
def test_sqlite(bench, mode):
    recorded = same_as_bare(bench, mode, "sqlite3", "numbers.db", input="""
        create table t as with recursive c(n) as (select 1 union all select n + 1 from c
          where n < 200000) select n, hex(n * n % 9973) as h from c;
        create index by_h on t(h);
        select count(*), sum(n) from t group by h order by 2 desc limit 5;""")
    assert_sensible(recorded, "sqlite3_step")


@both_extremes
def test_git(bench, mode):
    fixed = {f"GIT_{who}_{what}": value for who in ("AUTHOR", "COMMITTER") for what, value in
             [("NAME", "a"), ("EMAIL", "a@example.org"), ("DATE", "2020-01-01T00:00:00Z")]}
    recorded = same_as_bare(bench, mode, "sh", "-ec", """
        git init -q -b main .
        for n in 1 2 3; do seq $n 3 400000 > numbers; git add numbers; git commit -qm $n; done
        git gc -q --aggressive; git log --stat; git fsck""", env=fixed)
    assert_sensible(recorded, "deflate")


@both_extremes
def test_qt(bench, mode):
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "Qt5Widgets"], text=True)
    program = bench.program("real/painter.cpp", "-O0", "-g0", "-fPIC", *flags.split())
    private = bench.new_folder()
    private.chmod(0o700)
    recorded = same_as_bare(bench, mode, program,
                            env={"QT_QPA_PLATFORM": "offscreen", "XDG_RUNTIME_DIR": private})
    assert_sensible(recorded, "QCoreApplication::exec", "QCryptographicHash")


@both_extremes
def test_openmp(bench, mode):
    recorded = same_as_bare(bench, mode, bench.program("real/relaxation.c", "-fopenmp", "-lm"))
    assert_sensible(recorded, "GOMP_parallel", "sin")
    assert len(recorded.json("--by", "thread")["threads"]) == 4


def load_redis(port, folder):
    """Returns its answers, having shut it down."""
    def ask(*words):
        return run(["redis-cli", "-h", "127.0.0.1", "-p", port, *words]).stdout

    deadline = time.monotonic() + HANG_S
    while str(folder) not in ask("config", "get", "dir"):  # ours, and no other on that port
        assert time.monotonic() < deadline
        time.sleep(0.02)
    try:
        output_of("redis-benchmark", "-h", "127.0.0.1", "-p", port, "-n", 40000, "-c", 20, "-P", 8,
                  "-t", "incr,lpush,set")
        return [ask("bgsave"), ask("get", "counter:__rand_int__"), ask("llen", "mylist")]
    finally:
        ask("shutdown", "nosave")


@both_extremes
def test_redis_under_load(bench, mode):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    folder = bench.new_folder()
    with ThreadPoolExecutor(1) as client:
        answers = client.submit(load_redis, port, folder)
        recorded = bench.record("redis-server", "--bind", "127.0.0.1", "--port", port,
                                "--dir", folder, **mode)
    assert answers.result() == ["Background saving started\n", "40000\n", "40000\n"]
    assert_sensible(recorded, "aeMain")


@both_extremes
def test_jvm(bench, mode):
    classes = bench.folder / "classes"
    if not classes.exists():
        output_of("javac", "-d", classes, PROGRAMS / "runtimes/Busy.java")
    recorded = same_as_bare(bench, mode, "java", "-XX:-UsePerfData", "-cp", classes, "Busy")
    assert_sensible(recorded, "JNI_CreateJavaVM|start_thread", complete=0)


@both_extremes
def test_node(bench, mode):
    recorded = same_as_bare(bench, mode, "node", PROGRAMS / "runtimes/busy.js")
    assert_sensible(recorded, "v8::", complete=0)


def build_go(bench, name, *flags, cgo):
    program = bench.folder / f"{name}{len(flags)}"
    if not program.exists():
        output_of("go", "build", *flags, "-o", program, PROGRAMS / f"runtimes/{name}.go",
                  env={"CGO_ENABLED": int(cgo), "GOCACHE": bench.folder / "go-cache"})
    return program


@both_extremes
def test_go_with_cgo(bench, mode):
    recorded = same_as_bare(bench, mode, build_go(bench, "busy", cgo=True))
    assert_sensible(recorded, r"main\.inGo", "in_c", complete=0.9)


@pytest.mark.parametrize("flags, reason", [((), "statically linked"),
                                           (("-buildmode=pie",), "does not use the C library")])
def test_go_without_cgo_is_left_alone(bench, flags, reason):
    program = build_go(bench, "without_libc", *flags, cgo=False)
    assert bench.record(program, frequency=4000).done.stderr.startswith(run([program]).stderr)
    said = without_perf(bench).record(program, frequency=4000).done.stderr
    assert said.startswith(run([program]).stderr) and reason in said and "with cgo" in said


@both_extremes
def test_rust(bench, mode):
    program = bench.folder / "busy-rust"
    if not program.exists():
        output_of("/usr/bin/rustc", "-O", "-g", "-o", program, PROGRAMS / "runtimes/busy.rs")
    recorded = same_as_bare(bench, mode, program, status=134)
    assert "has overflowed its stack" in recorded.done.stderr
    assert_sensible(recorded, "busy::churn", complete=0.8)  # the overflow is too deep
