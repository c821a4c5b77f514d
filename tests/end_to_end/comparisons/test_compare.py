"""`callsift compare`, and the gate of `stat --against`."""
import json
import os
import re
import signal
import subprocess

import pytest

from support import PROGRAMS, ROOT
from support.commands import callsift, document, run
from support.gate_runs import STATUS
from support.processes import LAST_CPU, is_running, wait_until


@pytest.fixture(scope="module")
def steps(bench):
    return bench.program("runs/two_steps.c")


def compare(build, before, after, verdict, *words, **options):
    found = document(build, "compare", "--before", before, "--after", after, *words,
                     status=STATUS[verdict], **options)
    assert found["verdict"] == verdict
    return found


def test_more_work_is_slower_and_its_function_comes_first(bench, steps):
    folder = bench.new_folder()
    done = bench.run("compare", "--before", f"{steps} 60 0", "--after", f"{steps} 60 30", "--keep",
                     "kept", "-o", "page.html", cwd=folder, unprivileged=True)
    assert done.returncode == 1, done.stdout + done.stderr
    assert re.search(r"^CPU time .* slower\nWall time ", done.stdout, re.MULTILINE)
    assert "Verdict: SLOWER." in done.stdout
    assert re.search(r"account for the change:\n.*\n.* slower +added ", done.stdout)
    assert "_start" not in done.stdout.split("account for the change")[1].split()
    assert '["Verdict","SLOWER"]' in (folder / "page.html").read_text()

    rounds = int(re.search(r"(\d+) runs of each command", done.stdout)[1])
    before, after = (sorted(folder.glob(f"kept/{side}.*")) for side in ("before", "after"))
    assert len(before) == len(after) == rounds
    assert bench.run("diff", "--fail-above", "5%", "--as-measured", "--before", *before, "--after",
                     *after).returncode == 1


def test_less_work_is_not_slower_and_what_went_comes_first(build, steps):
    found = compare(build, f"{steps} 20 200", f"{steps} 20 0", "not slower")
    assert found["stopped_by"] == "verdict" and found["functions"][0]["name"] == "added"


def test_a_new_wait_is_slower_though_cpu_time_fell(build, steps):
    before, after = f"{steps} 30 0; sleep 0", f"{steps} 10 0; sleep 0.5"
    found = compare(build, before, after, "slower")
    assert (found["whole"]["verdict"], found["wall"]["verdict"]) == ("not slower", "slower")
    assert "--metric wall" in " ".join(found["notes"])
    found = compare(build, before, after, "slower", "--metric", "blocked", "--runs", 1)
    assert any("sleep" in row["name"] for row in found["functions"][:2])


def test_a_program_that_only_waits_can_pass(build):
    found = compare(build, "sleep 0.2", "sleep 0.01", "not slower")
    assert found["stopped_by"] == "verdict"


def test_a_program_that_is_slow_now_and_then_is_not_cleared(build, steps, tmp_path):
    script = f"{steps} 20 0; echo >>%s; test $(($(wc -l <%s) %% 12)) != 0 || sleep %s"
    done = callsift(build, "compare", "--before", script % ("a", "a", 0), "--after",
                    script % ("b", "b", 1000), "--max-time", "8s", status=3, cwd=tmp_path)
    assert re.search(r"stopped run 11, the --after command, .* times as long", done.stdout)


def test_a_run_far_longer_than_the_rest_is_pointed_out(build, tmp_path):
    done = callsift(build, "compare", "--before", "echo >>a; test $(wc -l <a) != 2 || sleep 3",
                    "--after", ":; :", "--runs", 5, "--warmup", 0, "--fail-above", "100000%",
                    cwd=tmp_path)
    assert re.search(r"Run 2 of the --before command took \d+ times as long", done.stdout)


def test_one_round_cannot_tell(build, steps):
    found = compare(build, f"{steps} 100 0; sleep 1", f"{steps} 100 0; sleep 0", "cannot tell",
                    "--runs", 1, "--warmup", 0)
    assert (found["runs"], found["stopped_by"]) == (1, "runs") and found["more_runs"] > 0


def test_turns_are_shuffled_prepared_fed_and_pinned(build, tmp_path):
    (tmp_path / "in").write_text("a")
    pinned = f"grep -qxP 'Cpus_allowed_list:\\t{LAST_CPU}' /proc/self/status && "
    callsift(build, "compare", "--before", pinned + "cat >>log", "--after", "tr a b >>log",
             "--runs", 28, "--warmup", 2, "--input", "in", "--prepare", "printf . >>log", "--cpu",
             LAST_CPU, "--fail-above", "100000%", cwd=tmp_path)
    log = (tmp_path / "log").read_text()
    assert len(log) == 4 * 30
    assert {log[i:i + 4] for i in range(0, len(log), 4)} == {".a.b", ".b.a"}


@pytest.mark.parametrize("form", ["", "--json", "--markdown", "--csv"])
def test_the_time_limit_stops_a_run_that_hangs(build, tmp_path, form):
    done = callsift(build, "compare", "--before", "true", "--after", "sleep 600", "--max-time",
                    "300ms", "-o", "page.html", *form.split(), status=3, cwd=tmp_path)
    assert "cannot tell" in done.stdout.lower() and "--max-time" in done.stdout + done.stderr


def test_an_earlier_page_is_not_passed_off_as_new(build, tmp_path):
    (tmp_path / "page.html").write_text("earlier")
    done = callsift(build, "compare", "--before", "true", "--after", "sleep 600", "--max-time",
                    "300ms", "-o", "page.html", status=3, cwd=tmp_path)
    assert "'page.html' is an earlier one" in done.stdout
    assert (tmp_path / "page.html").read_text() == "earlier"


def test_ctrl_c_gives_the_verdict_so_far(build, steps, tmp_path):
    stalls = "echo >>n; if test $(wc -l <n) -gt 3; then echo $$ >pid; exec sleep 600; fi"
    (tmp_path / "tmp").mkdir()
    with subprocess.Popen([build / "callsift", "compare", "--json", "--keep", "kept", "--before",
                           f"{steps} 10 0", "--after", f"{steps} 10 100; {stalls}"], cwd=tmp_path,
                          env={**os.environ, "TMPDIR": str(tmp_path / "tmp")},
                          stdout=subprocess.PIPE, start_new_session=True,
                          preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as ours:
        pid = tmp_path / "pid"
        wait_until(lambda: pid.exists() and pid.read_text())
        os.killpg(ours.pid, signal.SIGINT)
        found = json.loads(ours.communicate(timeout=30)[0])
    assert (ours.returncode, found["runs"], found["stopped_by"]) == (1, 2, "interrupt")
    assert len(list(tmp_path.glob("kept/*"))) == 4 and not list(tmp_path.glob("tmp/*"))
    assert not is_running(int(pid.read_text()))


@pytest.mark.parametrize("after, message", [
    ("echo >>n; test $(wc -l <n) -lt 4 || { echo a >&2; echo no input >&2; exit 7; }",
     'status 7 in run 3, the --after command, saying "no input"'),
    ("(echo no input >&2; exit 1) | cat", "1 failed or were killed in (warm-up run 1 of 1, the "
     "--after command), and 0 in (warm-up run 1 of 1, the --before command)"),
    ("ulimit -c 0; kill -SEGV $$", "signal 11 (Segmentation fault), in warm-up run 1")])
def test_a_command_that_fails_stops_it(build, steps, tmp_path, after, message):
    done = callsift(build, "compare", "--before", f"{steps} 100 0", "--after", after, status=2,
                    cwd=tmp_path)
    assert message in done.stderr and done.stdout == ""


@pytest.mark.parametrize("words, message", [
    ("--before true", "one command each"), ("--before true --after ls -l", "unknown flag '-l'"),
    ("--before true --after ls /", "in quotes"), ("--before true --after absent", "'absent'"),
    ("--before ' --after true", "--before takes a command"),
    ("--before true --after FOR_I386", "stat --against"),
    ("BOTH --max-time soon", "--max-time"), ("BOTH --max-time 0", "above 0"),
    ("BOTH --fail-above some", "takes a percentage"), ("BOTH --metric heat", "Choose one of"),
    ("BOTH --json --csv", "choose one of"), ("BOTH -o page", "must end in .html"),
    ("BOTH -o absent/page.html", "absent/page.html"), ("BOTH --keep .", "is there already"),
    ("BOTH --keep before.001.callsift", "cannot make the folder")])
def test_bad_input_is_refused_before_any_run(bench, build, tmp_path, words, message):
    (tmp_path / "before.001.callsift").write_text("mine")
    foreign = bench.program("outside/pause_32_bit.c", "-m32", "-nostdlib", "-static")
    words = words.replace("BOTH", "--before true --after true").replace("FOR_I386", str(foreign))
    assert message in callsift(build, "compare", "--prepare", ":>ran", *words.split(), status=2,
                               cwd=tmp_path).stderr
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("old, new, threshold, verdict", [
    (0.01, 0.4, "5%", "slower"), (0.4, 0.01, "5%", "not slower"), (1, 1, "0", "cannot tell")])
def test_stat_has_the_same_gate(build, old, new, threshold, verdict):
    words = ["--runs", 1, "--warmup", 0, "--against", f"sleep {old}", "--fail-above", threshold]
    found = document(build, "stat", *words, "--strict", "sleep", new, status=STATUS[verdict])
    assert found["verdict"] == verdict and found["wall"]["after"] >= new
    text = callsift(build, "stat", *words, "sleep", new, status=int(verdict == "slower")).stdout
    assert f"verdict: {verdict}." in text.lower()


@pytest.mark.parametrize("words, message", [
    ("--fail-above 5% true", "add --against"), ("--against true --strict true", "needs a gate"),
    ("--against true --fail-above 5% false", "exited with status 1")])
def test_under_stats_gate_no_error_passes_for_a_regression(build, words, message):
    assert message in callsift(build, "stat", *words.split(), status=2).stderr


def test_the_recipe_in_the_docs_fails_a_slower_branch(build, tmp_path):
    recipe = re.search(r"```sh\n(.*?)```", (ROOT / "docs/gate.md").read_text(), re.DOTALL)[1]
    upstream, work = tmp_path / "upstream", tmp_path / "work"
    upstream.mkdir()
    source = (PROGRAMS / "runs/two_steps.c").read_text().replace("argc != 3", "argc != 2")
    (upstream / "solver.c").write_text(source.replace("atol(argv[1])", "40").replace(
        "atol(argv[2])", "0"))
    (upstream / "Makefile").write_text("solver: solver.c\n\tgcc -O2 -g solver.c -o solver\n")
    done = run(["sh", "-ec", "git init -b main; git add .; "
                "git -c user.name=test -c user.email=test commit -m start; "
                "git clone . ../work; cd ../work; "
                "sed -i 's/added(0)/added(40)/' solver.c"], cwd=upstream)
    assert done.returncode == 0, done.stderr
    done = run(["sh", "-ec", recipe], cwd=work, env={"PATH": f"{build}:{os.environ['PATH']}"})
    assert done.returncode == 1, done.stderr
    comment = (work / "comment.md").read_text()
    assert comment.startswith("### callsift: SLOWER") and "| slower | `added` |" in comment
