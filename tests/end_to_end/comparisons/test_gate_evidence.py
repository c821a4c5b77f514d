"""What `callsift diff` refuses under a gate and notes without one, and `record`'s part in that."""
import shutil

import pytest

from support.gate_runs import gate, record, runs
from support.synthetic_recording import Machine

WORK = {"main f": 200}


def assert_refused(reader, before, after, *causes):
    sides = ["--before", *before, "--after", *after]
    message = reader.refusal("diff", "--fail-above", "5%", *sides)
    notes = " ".join(reader.json("diff", *sides)["notes"])
    for cause in causes:
        assert cause in message and cause in notes


@pytest.fixture
def shell(bench, reader):
    def record_script(name, script, *flags, status=0):
        program = bench.program("runs/known_costs.c")
        reader.run("record", "-o", name, *flags, "--", "sh", "-c", f"ulimit -c 0; {script}",
                   program, status=status)
        return [name + ".callsift"]
    return record_script


@pytest.mark.parametrize("ending, status, cause", [
    ("kill -SEGV $$", 139, "crashed: it was killed by SIGSEGV"),
    ("sh -c 'kill -ABRT $$'; exit", 134, "crashed: it was killed by SIGABRT"),
    ("kill -TERM $$", 143, "was killed by SIGTERM, but in 'old.callsift' it exited with status 0"),
    ("exit 4", 4, "exited with status 4, but in")])
def test_a_program_that_ended_early_is_no_improvement(reader, shell, ending, status, cause):
    assert_refused(reader, shell("old", "$0 cpu 200"),
                   shell("new", "$0 cpu 50; " + ending, status=status), "'new.callsift'", cause)


@pytest.mark.parametrize("failure", [
    "exit 1", "kill -TERM $$", "exec /bin/false", "exec perl -edie"])
def test_a_failure_that_a_pipe_hides_is_refused_if_work_is_missing(reader, shell, failure):
    old = shell("old", "grep -q absent /dev/null; $0 cpu 200 | cat")
    fails = f"grep -q absent /dev/null; sh -c '{failure}' | cat; $0 cpu "
    assert_refused(reader, old, shell("new", fails + "50"),
                   "2 failed or were killed in 'new.callsift', and 1 in 'old.callsift'")
    assert "2 failed" in reader.text("diff", *old, *shell("whole", fails + "800"), "--fail-above",
                                     "5%", status=1)


def test_a_child_that_crashes_in_every_run_is_refused_and_one_that_is_killed_is_not(reader):
    def pair(signal):
        return runs(reader, "run", [500, 1000], notes=[b"The child 'w' was killed by " + signal])
    old, new = pair(b"SIGABRT (Aborted).")
    assert_refused(reader, [old], [new], "A child crashed in 'run0'", "A child crashed in 'run1'")
    old, new = pair(b"SIGKILL (Killed).")
    gate(reader, [old], [new], "slower")


def test_a_selection_that_leaves_nothing_is_refused(reader):
    record(reader, "a", {"main solve": 100})
    record(reader, "b", {"main renamed": 900})
    for name in ["solve", "misspelt"]:
        assert "leaves no samples" in reader.refusal("diff", "a", "b", "--fail-above", "5%",
                                                     "--focus", name)


def test_a_crash_is_known_from_an_exported_file_too(reader, shell):
    shell("old", "$0 cpu 50")
    shell("new", "$0 cpu 50; kill -SEGV $$", status=139)
    assert_refused(reader, ["old.callgrind"], ["new.callgrind"], "'new.callgrind' crashed")


@pytest.mark.parametrize("run, cause", [
    (dict(status=139, signal=11, machine=Machine()), "'odd' crashed"),
    (dict(notes=[b"The child 'app' was killed by SIGSEGV (Segmentation fault)."]),
     "A child crashed in 'odd'"),
    (dict(status=None, partial=1, machine=Machine()), "'odd' was still running")])
def test_one_odd_run_among_five_is_named(reader, run, cause):
    new = [record(reader, "odd", {"main a": 5}, **run), *runs(reader, "new", [2000] * 4)]
    assert_refused(reader, runs(reader, "old", [1000] * 5), new, cause)


def test_runs_that_all_crash_are_refused_and_all_that_end_alike_are_not(reader):
    crashed = runs(reader, "crashed", [500, 500], status=139)
    assert_refused(reader, crashed[:1], crashed[1:], "'crashed0' crashed", "'crashed1' crashed")
    for run, ending in [(dict(status=1), "exited with status 1"),
                        (dict(status=130, signal=2, machine=Machine()), "was killed by SIGINT")]:
        old, new = runs(reader, "run", [500, 1000], **run)
        notes = gate(reader, [old], [new], "slower")["notes"]
        assert f"In every run, the program {ending}." in notes


def test_a_recording_cut_anywhere_is_refused_or_still_found_slower(reader, shell):
    old, (new,) = shell("old", "$0 cpu 50"), shell("new", "$0 cpu 700")
    whole = (reader.folder / new).read_bytes()
    for size in [16, 100, *range(len(whole) - 1, 100, -len(whole) // 20)]:
        (reader.folder / "cut").write_bytes(whole[:size])
        done = reader.run("diff", *old, "cut", "--fail-above", "5%", status=None)
        # A cut between two of the last chunks loses only names, which are found again.
        assert done.returncode == 1 or (done.returncode == 2 and "'cut' is cut" in done.stderr)
    (reader.folder / "cut").write_bytes(whole[:-1])
    assert_refused(reader, old, ["cut"], "'cut' is cut short or unfinished")


def test_a_killed_recorders_file_is_refused_even_when_merged(reader, shell):
    old, new = shell("old", "$0 cpu 50"), shell("new", "$0 cpu 700; kill -KILL $PPID", status=-9)
    assert_refused(reader, old, new, "'new.callsift' is cut short or unfinished")
    reader.run("merge", *new, *shell("other", "$0 cpu 50"), "-o", "both.callsift")
    assert_refused(reader, old, ["both.callsift"], "'both.callsift' is cut short")


def test_a_recording_that_met_its_limits_is_refused(reader, shell):
    old = shell("old", "$0 cpu 50")
    assert_refused(reader, old, shell("brief", "$0 cpu 900", "--duration", "200ms"),
                   "'brief.callsift' was still running")
    full = record(reader, "full", WORK,
                  notes=[b"Recording stopped early, as the file neared --max-size."])
    assert_refused(reader, old, [full], "'full' is cut short")


def test_a_cut_callgrind_file_is_refused(reader):
    (reader.folder / "a").write_text("version: 1\nevents: Ir\nsummary: 900\nfn=f\n1 900\n")
    (reader.folder / "b").write_text("version: 1\nevents: Ir\nsummary: 1800\nfn=f\n1 900\n")
    assert_refused(reader, "a", "b", "'b' is cut short")


def test_a_recording_without_samples_is_refused(reader, shell):
    assert_refused(reader, shell("old", "$0 cpu 50"), shell("new", "$0 cpu 50", "--only", "absent"),
                   "'new.callsift' has no samples")


def test_one_recording_twice_is_refused_under_any_name(reader, shell):
    old, other = shell("old", "$0 cpu 50"), shell("other", "$0 cpu 50")
    shutil.copy(reader.folder / old[0], reader.folder / "copy")
    reader.run("symbolize", "copy")
    for before, after in [(old, old), (old, ["copy"]), ([*old, "copy"], other)]:
        assert_refused(reader, before, after, "are the same recording")
    (reader.folder / "folded").write_text("f 500\n")
    assert_refused(reader, ["folded"], ["folded"], "are the same recording")


@pytest.mark.parametrize("program", ["32-bit", "missing"])
def test_record_says_that_it_left_an_earlier_file(bench, reader, shell, program):
    foreign = bench.program("hazards/hello.c", "-m32", "-nostdlib", "-DOWN_START",
                            "/usr/lib32/libc.so.6")
    command, status = {"32-bit": (foreign, 3), "missing": ("./missing", 127)}[program]
    words = ["record", "--quiet", "-o", "new", "--", command]
    assert "earlier" not in reader.run(*words, status=status).stderr
    new = shell("new", "$0 cpu 50")
    shutil.copy(reader.folder / new[0], reader.folder / "old")
    assert "'new.callsift' is from an earlier run" in reader.run(*words, status=status).stderr
    assert_refused(reader, ["old"], new, "are the same recording")


@pytest.mark.parametrize("run, warning", [
    (dict(machine=Machine(host=b"two")), "machines differ"),
    (dict(machine=Machine(processor=b"6502")), "'a' has Z80, and 'b' has 6502"),
    (dict(machine=Machine(kernel=b"3.10")), "kernels differ"),
    (dict(machine=Machine(cpus=64)), "numbers of CPUs differ"),
    (dict(rate=1000), "settings differ"),
    (dict(arguments=[b"--small"]), "arguments differ"),
    (dict(machine=Machine(), partial=1), "'b' holds only a part"),
    (dict(machine=Machine()), None), (dict(), None)])
def test_other_machines_and_settings_are_warned_of(reader, run, warning):
    record(reader, "a", WORK, machine=Machine())
    record(reader, "b", WORK, **run)
    notes = gate(reader, "a", "b", "cannot tell")["notes"]
    assert [warning in note for note in notes] == ([True] if warning else [])


def test_a_note_that_many_files_have_is_said_once(reader):
    files = [record(reader, str(n), WORK, notes=[b"%d%% was odd." % (n + 8)]) for n in range(4)]
    assert reader.json("diff", "--before", *files[:2], "--after", *files[2:])["notes"] == [
        "0, and 3 more alike: 8% was odd."]
