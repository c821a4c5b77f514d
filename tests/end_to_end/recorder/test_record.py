"""`callsift record` and the bare preload, as a user meets them."""
import os
import pty
import re
import shlex
import signal
import stat
import subprocess

import pytest

from support.commands import run
from support.recording import Recorded


@pytest.fixture
def folder(bench):
    return bench.new_folder()


@pytest.fixture
def busy(bench):
    return [bench.program("splits.c"), "two_callers", "0.1"]


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize("stem", ["run", "run.callsift", "run.callgrind"])
def test_a_stem_gives_two_private_files_and_nothing_else(bench, folder, busy, stem):
    done = bench.run("record", "-o", stem, "--", *busy, cwd=folder, umask=0)
    assert names_in(folder) == ["run.callgrind", "run.callsift"]
    assert {stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()} == {0o600}
    assert re.search(r"leaf.*Complete stacks.*callsift report run.callsift", done.stderr, re.S)


def test_default_names_hold_program_and_pid(bench, folder):
    pid = bench.run("record", "sh", "-c", "echo $$", cwd=folder).stdout.strip()
    assert names_in(folder) == [f"callgrind.out.{pid}.sh", f"sh.{pid}.callsift"]


def test_default_names_overwrite_nothing(bench, folder):
    # The next few process IDs are taken, as they would be in a fresh container each time.
    script = ('for n in $(seq $$ $(($$ + 3000))); do echo earlier > true.$n.callsift; done; '
              '"$0" record -q true')
    assert run(["sh", "-c", script, bench.callsift], cwd=folder).returncode == 0
    assert sum(path.read_bytes() == b"earlier\n" for path in folder.iterdir()) == 3001
    assert len(names_in(folder)) == 3003


def test_the_suggested_command_works_for_an_awkward_name(bench, folder, busy):
    for stem in ["./-é d'été $(x)", "line\nbreak"]:
        done = bench.run("record", "-o", stem, "--", *busy, cwd=folder)
        suggestions = re.findall(r"^(?:Next:| {5}) callsift (.*)", done.stderr, re.MULTILINE)
        shown = [run(["bash", "-c", f"{bench.callsift} {one}"], cwd=folder, status=0).stdout
                 for one in suggestions]
        assert "leaf" in shown[-1]


def test_streams_and_status_are_the_programs(bench):
    done = bench.record("sh", "-c", "cat; echo problem >&2; exit 7", flags=["--quiet"], status=7,
                        input="text").done
    assert (done.stdout, done.stderr) == ("text", "problem\n")
    bench.record("sh", "-c", "kill -KILL $$", status=137)


def test_inherited_signals_limits_and_descriptors_are_as_given(bench):
    def ignore_and_block():
        for number in [signal.SIGCHLD, signal.SIGHUP]:
            signal.signal(number, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        os.close(0)

    for command in [["grep", "-E", "Sig(Blk|Ign)|open files", "-h", "/proc/self/status",
                     "/proc/self/limits"], ["ls", "/proc/self/fd"]]:
        assert (bench.record(*command, preexec_fn=ignore_and_block).done.stdout
                == run(command, preexec_fn=ignore_and_block).stdout)


def test_a_pipe_closes_when_the_program_closes_it(bench, folder):
    with subprocess.Popen([bench.callsift, "record", "-q", "sh", "-c", "exec >&-; read line"],
                          cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as recorder:
        assert run(["cat"], stdin=recorder.stdout, timeout=60).returncode == 0


def test_children_and_threads_go_into_one_recording(bench, busy):
    command = shlex.join(map(str, busy))
    recorded = bench.record("sh", "-c", f"{command} & {command}; wait")
    threads = recorded.json("--by", "thread")["threads"]
    assert len({thread["pid"] for thread in threads if thread["process"] == "splits"}) == 2
    assert recorded.report["total"] >= 200_000 * 0.9


COUNTS_SIGNALS = """
import signal, sys, time
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM])
while time.process_time() < 0.2: pass
print("ready", flush=True)
count = 0
while signal.sigtimedwait([signal.SIGINT, signal.SIGTERM], 0.5 if count else 100): count += 1
sys.exit(count)
"""


@pytest.mark.parametrize("way", ["ctrl_c", "group", "recorder_alone"])
def test_a_signal_reaches_the_program_once_and_gives_a_profile(bench, folder, way):
    pid, terminal = pty.fork()
    if pid == 0:
        os.execv(bench.callsift, ["callsift", "record", "-q", "-o", folder / "run",
                                  "/usr/bin/python3", "-c", COUNTS_SIGNALS])
    assert os.read(terminal, 5) == b"ready"
    if way == "ctrl_c":
        os.write(terminal, b"\x03")
    else:
        (os.killpg if way == "group" else os.kill)(pid, signal.SIGTERM)
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 1
    os.close(terminal)
    assert Recorded(bench, folder / "run").report["total"] > 150_000


@pytest.mark.parametrize("words, status, cause", [
    (["--", "./missing"], 127, "no such file"),
    (["--", "no-such-program"], 127, "PATH"),
    (["--", "./run.callsift"], 126, "not executable"),
    (["--", "/"], 126, "folder"),
    (["-F", "0", "--", "touch", "ran"], 2, "1 to 10000"),
    (["-F", "20kHz", "--", "touch", "ran"], 2, "1 to 10000"),
    (["--freq", "100", "--", "touch", "ran"], 2, "--freq"),
    (["--only", "(", "--", "touch", "ran"], 2, "regular expression"),
    (["--duration", "soon", "--", "touch", "ran"], 2, "--duration"),
    (["-o", "nowhere/run", "--", "touch", "ran"], 2, "nowhere/run"),
    ([], 2, "name a program")])
def test_a_failed_start_names_its_cause_and_keeps_the_earlier_profile(bench, folder, words, status,
                                                                      cause):
    for name in ["run.callsift", "run.callgrind"]:
        (folder / name).write_text("earlier")
    done = bench.run("record", "-o", "run", *words, cwd=folder)
    assert (done.returncode, done.stderr.count("\n")) == (status, 1)
    assert cause in done.stderr
    assert [path.read_text() for path in folder.iterdir()] == ["earlier"] * 2


def test_a_bare_preload_is_silent_and_has_written_its_files_at_exit(bench, folder, busy):
    done = run(busy, env={"LD_PRELOAD": bench.agent}, cwd=folder, unprivileged=True)
    assert done.stderr == ""
    assert re.fullmatch(r"callgrind\.out\.(\d+)\.splits splits\.\1\.callsift",
                        " ".join(names_in(folder)))


@pytest.mark.parametrize("variable, value, files", [
    ("CALLSIFT_FREQUENCY", "fast", 2), ("CALLSIFT_STACKS", "maybe", 2),
    ("CALLSIFT_OUTPUT", "nowhere/run", 0)])
def test_a_bad_value_under_a_bare_preload_prints_one_line(bench, folder, variable, value, files):
    done = run(["sh", "-c", "/bin/echo ran; /bin/true"], cwd=folder,
               env={"LD_PRELOAD": bench.agent, variable: value})
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (0, "ran\n", 1)
    assert value in done.stderr
    assert len(names_in(folder)) == files


@pytest.mark.parametrize("stem, expected", [("run.%r", "run.3"), ("run", "run.3"),
                                            ("%h", f"{os.uname().nodename}.3")])
@pytest.mark.parametrize("variable", ["OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"])
def test_ranks_get_files_of_their_own_and_stay_quiet(bench, folder, variable, stem, expected):
    done = bench.run("record", "-o", stem, "true", cwd=folder, env={variable: 3})
    assert done.stderr == ""
    assert names_in(folder) == [f"{expected}.callgrind", f"{expected}.callsift"]


@pytest.mark.parametrize("variables, stem, expected", [
    ("SLURM_PROCID=3", "5%%r", "5%r.3"), ("PMI_ID=0 SLURM_PROCID=3", "run", "run.0"),
    ("PMI_RANK=0 PMI_SIZE=1 SLURM_PROCID=3", "run", "run.3"),
    ("SLURM_ARRAY_TASK_ID=7 SLURM_PROCID=0", "run.%a.%r", "run.7.0"),
    ("SLURM_ARRAY_TASK_ID=7 SLURM_PROCID=3", "run.%a", "run.7.3")])
def test_a_tasks_name_tells_it_from_the_others(bench, folder, variables, stem, expected):
    bench.run("record", "--no-export", "-o", stem, "true", cwd=folder,
              env=dict(variable.split("=") for variable in variables.split()))
    assert names_in(folder) == [f"{expected}.callsift"]
