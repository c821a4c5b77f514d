"""`callsift report` and `callsift export`, run as a user runs them."""
import json
import os
import pty
import re
import shutil
import signal
import subprocess
import termios
from collections import Counter

import pytest

from support import GOLDEN
from support.synthetic_recording import (HEADER, Function, Sample, awkward_samples,
                                         random_recursive_samples, write_recording)

VERSION1 = GOLDEN / "version1.callsift"


@pytest.fixture
def callsift(reader):
    return lambda *words, env=None, **options: reader.run(*words, env=env, **options)


def on_terminal(callsift, columns, *words, env=None):
    """The output must fit the terminal's buffer of 4 KiB, since it is read afterwards."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, columns))
    callsift(*words, stdout=theirs, env=env)
    os.write(theirs, b"\0")
    shown = b""
    while not shown.endswith(b"\0"):
        shown += os.read(ours, 4096)
    os.close(theirs)
    os.close(ours)
    return shown[:-1].decode()


@pytest.mark.parametrize("golden, words", [
    ("functions.txt", "report"),
    ("functions.json", "report --json"),
    ("switches.txt", "report --metric switches --sort total --limit 2"),
    ("threads.txt", "report --by thread"),
    ("threads.json", "report --by thread --json"),
    ("all.callgrind", "export --format callgrind"),
    ("cpu.folded", "export --format folded"),
    ("wall.folded", "export --format folded --metric wall --threads --processes"),
])
def test_output_matches_its_golden_file(callsift, tmp_path, golden, words):
    (tmp_path / VERSION1.name).symlink_to(VERSION1)
    shown = callsift(*words.split(), VERSION1.name).stdout
    assert shown == (GOLDEN / golden).read_text("utf-8")


@pytest.mark.parametrize("seed", range(5))
def test_report_and_folded_give_the_costs_that_were_recorded(callsift, tmp_path, seed):
    samples = [s._replace(weight=s.weight * 1000) for s in random_recursive_samples(seed)]
    recording = write_recording(tmp_path / "r.callsift", samples)
    own, total, lines = Counter(), Counter(), Counter()
    for sample in samples:
        names = [function.name.decode() for frames in sample.stack for function in frames]
        own[names[-1]] += sample.weight // 1000
        total.update(dict.fromkeys(names, sample.weight // 1000))
        lines[";".join(names)] += sample.weight // 1000
    rows = json.loads(callsift("report", recording, "--json").stdout)["functions"]
    assert {r["name"]: (r["self"], r["total"]) for r in rows} == {
        name: (own[name], total[name]) for name in total}
    callsift("export", recording, "-o", "größe 1.folded")
    assert sorted((tmp_path / "größe 1.folded").read_text().splitlines()) == sorted(
        f"{stack} {cost}" for stack, cost in lines.items())


@pytest.mark.parametrize("words", ["report", "report --json", "report --by thread",
                                   "export --format folded --threads", "export --format callgrind"])
def test_awkward_names_stay_text(callsift, tmp_path, words):
    recording = write_recording(tmp_path / "r.callsift", awkward_samples(), name=b"\x1b]0;\n\xff")
    lines = callsift(*words.split(), recording).stdout.split("\n")
    assert all(line.isprintable() and not line.startswith("break") for line in lines)


def test_a_metric_makes_the_only_callgrind_event(callsift):
    text = callsift("export", VERSION1, "--format", "callgrind", "--metric", "wall").stdout
    assert "\nevents: WallUs\nsummary: 2250600\n" in text


def test_without_switches_a_threads_waits_are_unknown_and_not_zero(callsift, tmp_path):
    recording = write_recording(tmp_path / "r.callsift", [])
    document = json.loads(callsift("report", recording, "--by", "thread", "--json").stdout)
    thread, = document["threads"]
    assert (thread["running"], thread["blocked"]) == (1_000_000, None)
    text = callsift("report", recording, "--by", "thread").stdout
    assert "--switches" in text and "Blocked" not in text


@pytest.mark.parametrize("columns", [50, 80])
def test_a_report_fits_its_terminal(callsift, columns):
    shown = on_terminal(callsift, columns, "report", VERSION1, env={"NO_COLOR": "1"})
    # A command stays on one line, so that it can be copied.
    assert max(len(line) for line in shown.splitlines() if "Next:" not in line) <= columns
    assert "dot(double" in shown


def test_colour_needs_a_terminal_and_no_objection(callsift):
    assert "\x1b[" in on_terminal(callsift, 80, "report", VERSION1)
    assert "\x1b" not in on_terminal(callsift, 80, "report", VERSION1, env={"NO_COLOR": "1"})


def test_only_a_terminal_limits_the_rows(callsift, tmp_path):
    samples = [Sample([(Function(b"fn%d" % n),)], 1000) for n in range(35)]
    recording = write_recording(tmp_path / "r.callsift", samples)
    assert "and 5 more" in on_terminal(callsift, 80, "report", recording)
    assert callsift("report", recording).stdout.count("  fn") == 35


@pytest.mark.parametrize("words", ["report", "export --format folded -o /dev/stdout"])
def test_a_closed_pipe_is_quiet_even_if_its_signal_was_ignored(callsift, words):
    reading, writing = os.pipe()
    os.close(reading)
    done = callsift(*words.split(), VERSION1, stdout=writing, status=-signal.SIGPIPE,
                    restore_signals=False)
    os.close(writing)
    assert done.stderr == ""


def test_a_full_disk_is_an_error(callsift):
    with open("/dev/full", "w") as full:
        assert "cannot write" in callsift("report", VERSION1, stdout=full, status=2).stderr


def test_a_recording_cut_short_is_reported_with_a_note(callsift, tmp_path):
    (tmp_path / "cut").write_bytes(VERSION1.read_bytes()[:-5])
    text = callsift("report", "cut").stdout
    assert "cut short" in text and "refine(Grid&, int)" in text


def test_a_recording_without_names_is_named_from_disk(callsift, build, tmp_path):
    program = build / "callsift"
    symbols = subprocess.check_output(["nm", program], text=True)
    address = int(re.search(r"^(\w+) T main$", symbols, re.MULTILINE)[1], 16)
    samples = [Sample([(Function(b"", module=bytes(program)),)], 5000)]
    recording = write_recording(tmp_path / "r.callsift", samples, address=address)
    done = callsift("export", recording, "--format", "folded")
    assert done.stdout == "main 5\n"
    assert "recorder was killed" in done.stderr


@pytest.mark.parametrize("words, cause", [
    ("frobnicate", "unknown command 'frobnicate'"),
    ("--vers", "unknown flag '--vers'"),
    ("report", "name a recording"),
    ("report good other", "'other' is a second"),
    ("report missing", "'missing': No such file"),
    ("report .", "Is a directory"),
    ("report text", "not a callsift recording"),
    ("report /dev/zero", "not a callsift recording"),
    ("report newer", "newer version"),
    ("report good --js", "did you mean --json"),
    ("report good --by colour", "function, module, file, line, thread, process"),
    ("report good --metric heat", "cpu, user, kernel, blocked, runnable, wall, switches"),
    ("report good --metric blocked", "--switches"),
    ("report good --limit 3x", "--limit takes a number"),
    ("export good -o earlier", "choose --format"),
    ("export good --format svg -o earlier", "callgrind, folded"),
    ("export text --format folded -o earlier", "not a callsift recording"),
    ("export good --format folded --metric wall -o earlier", "--switches"),
    ("export good --format callgrind --threads -o earlier", "need --format folded"),
    ("export good --format folded -o missing/out", "cannot write 'missing/out'"),
    ("export good --format folded -o ./good", "the recording itself"),
    ("export good --format folded -o link", "the recording itself"),
])
def test_bad_input_names_its_cause_and_changes_no_file(callsift, tmp_path, words, cause):
    write_recording(tmp_path / "good", random_recursive_samples(0))
    (tmp_path / "link").symlink_to("good")
    (tmp_path / "newer").write_bytes(HEADER[:-4] + b"\2\0\0\0")
    (tmp_path / "text").write_text("Dear reader,\n")
    (tmp_path / "earlier").write_text("an earlier export")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    done = callsift(*words.split(), status=2)
    assert done.stderr.startswith("callsift: ") and cause in done.stderr
    assert done.stdout == ""
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("command", ["report", "export"])
def test_the_example_in_a_commands_help_runs(callsift, tmp_path, command):
    assert command in callsift("--help").stdout
    shutil.copy(VERSION1, tmp_path / "run.callsift")
    example = callsift(command, "--help").stdout.split("Example:")[1].split()
    assert example[:2] == ["callsift", command]
    callsift(*example[1:])


def test_the_version_is_the_projects(callsift):
    version = re.search(r"version: '(.*?)'", (GOLDEN / "../../meson.build").read_text())[1]
    assert callsift("--version").stdout == f"callsift {version}\n"
