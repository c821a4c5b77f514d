"""The recording arrives whatever the program does to its place, and however tight the limits."""
import json
import resource
import subprocess

import pytest

from support.commands import PATIENCE_S

WORK = "i=0; while [ $i -lt 30000 ]; do i=$((i+1)); done"


def record(bench, folder, script, *flags, **options):
    (folder / "out").mkdir(exist_ok=True)
    return bench.run("record", "-o", "out/run", *flags, "--", "sh", "-c", script, cwd=folder,
                     **options)


def command_in(bench, path):
    run = json.loads(bench.run("report", "--json", path).stdout)["run"]
    assert run["finished"]
    return run["command"][-1]


@pytest.mark.parametrize("script", [
    "rm out/*", "rm -r out", "mv out old", "mv out/run.callsift old",
    "echo x > new; mv new out/run.callsift", 'rm -r "$PWD"; mkdir "$PWD"'])
def test_a_recording_that_loses_its_name_gets_it_back(bench, script):
    folder = bench.new_folder()
    assert record(bench, folder, script).returncode == 0
    assert command_in(bench, folder / "out/run.callsift") == script
    assert (folder / "out/run.callgrind").read_text().startswith("# callgrind")


@pytest.mark.parametrize("action, comes_back", [("rm -r out", True), ("mv out old", False)])
def test_a_finished_recording_comes_back_if_deleted_while_the_program_runs_on(bench, action,
                                                                              comes_back):
    folder = bench.new_folder()
    (folder / "out").mkdir()
    script = f"{WORK}; read line; {action}"
    command = [bench.callsift, "record", "-o", "out/run", "--duration", "1s", "sh", "-c", script]
    with subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE, stderr=subprocess.PIPE,
                          text=True) as recorder:
        assert any("runs on" in line for line in recorder.stderr)
        files = {path: path.read_bytes() for path in (folder / "out").iterdir()}
        recorder.communicate("\n", PATIENCE_S)
    assert (recorder.returncode, len(files)) == (0, 2)
    assert {path: path.read_bytes() for path in folder.glob("out/*")} == (
        files if comes_back else {})


def test_another_recording_that_took_the_name_is_kept(bench):
    folder = bench.new_folder()
    record(bench, folder, "true")
    (folder / "out/run.callsift").rename(folder / "other")
    script = "mv other out/run.callsift"
    assert "run-2.callsift" in record(bench, folder, script, "-q").stderr
    assert command_in(bench, folder / "out/run.callsift") == "true"
    assert command_in(bench, folder / "out/run-2.callsift") == script


def test_a_folder_that_cannot_be_made_again_gives_way_to_the_working_folder(bench):
    folder = bench.new_folder()
    script = "rm -r out; touch out"
    assert f"is in '{folder}/run.callsift'" in record(bench, folder, script).stderr
    assert command_in(bench, folder / "run.callsift") == script


def test_a_recording_that_is_written_over_is_said_to_be_lost(bench):
    done = record(bench, bench.new_folder(), "echo x > out/run.callsift; exit 3")
    assert (done.returncode, "was overwritten" in done.stderr) == (3, True)
    assert "Next:" not in done.stderr


def test_a_low_stack_limit_binds_only_the_program(bench):
    def limit():
        resource.setrlimit(resource.RLIMIT_STACK, (96 << 10, 96 << 10))

    folder = bench.new_folder()
    done = record(bench, folder, f"{WORK}; ulimit -s; exit 5", preexec_fn=limit)
    assert (done.returncode, done.stdout) == (5, "96\n")
    for words in (["symbolize"], ["report", "--top-down"], ["export", "-o", "page.html"]):
        assert bench.run(*words, "out/run.callsift", cwd=folder, preexec_fn=limit).returncode == 0


@pytest.mark.parametrize("size, switches", [(4, False), (12, True), (40, False)])
def test_max_size_holds_however_fast_the_recording_grows(bench, size, switches):
    recorded = bench.record(bench.program("wandering_stacks.c"), 1, frequency=5000,
                            switches=switches, flags=["--max-size", f"{size}k"])
    assert recorded.recording.stat().st_size <= size * 1024
    notes = str(recorded.report["notes"])
    assert recorded.report["run"]["finished"] and "--max-size" in notes
    assert "first part" not in notes
    assert size < 12 or recorded.under("main") > 0
