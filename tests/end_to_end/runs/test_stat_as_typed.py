"""Under `callsift stat` a program sees, does and costs what it does when typed in a shell."""
import os
import shutil
import signal
import subprocess

import pytest

from support.commands import callsift, document
from support.compiling import compiled
from support.processes import LAST_CPU, is_running, wait_until

ONCE = ("--runs", 1, "--warmup", 0)
MIB = 1 << 20


@pytest.fixture(scope="module")
def known_costs(tmp_path_factory):
    return compiled(tmp_path_factory.mktemp("stat"), "known_costs.c")


def notes(build, *words, **options):
    return " ".join(document(build, "stat", *ONCE, *words, **options)["notes"])


def script(folder, text):
    path = folder / "script"
    path.write_text(text)
    path.chmod(0o755)
    return path


@pytest.mark.parametrize("tool", ["tar cf - lines", "grep x lines"])
def test_a_tool_that_spares_itself_output_to_dev_null_reads_all(build, tmp_path, tool):
    (tmp_path / "lines").write_bytes((b"x" * 63 + b"\n") * (8 * MIB // 64))
    # A shell's count of bytes read includes that of the children it has waited for.
    callsift(build, "stat", *ONCE, "sh", "-c", tool + "; grep rchar /proc/$$/io >read",
             cwd=tmp_path)
    assert int((tmp_path / "read").read_text().split()[1]) >= 8 * MIB


def test_gigabytes_of_output_never_make_the_program_wait(build):
    found = document(build, "stat", "--runs", 1, "dd", "if=/dev/zero", "bs=1M", "count=2048")
    assert found["commands"][0]["voluntary_switches"]["median"] < 20


def test_the_last_error_line_is_found_after_a_script_reopens_the_stream(build):
    words = "echo one long line at first >&2; echo x >/dev/stderr; echo last >&2; exit 1"
    assert 'saying "last"' in callsift(build, "stat", "sh", "-c", words, status=1).stderr


def test_a_process_that_outlives_the_run_cannot_fill_memory_through_standard_error(build, tmp_path):
    os.mkfifo(tmp_path / "go")
    flood = "(read _ <go; echo small >&2; a=$?; head -c 200M /dev/zero >&2; echo $a $? >ends) &"
    callsift(build, "stat", *ONCE, "sh", "-c", flood, cwd=tmp_path)
    (tmp_path / "go").write_text("\n")
    ends = tmp_path / "ends"
    wait_until(lambda: ends.exists() and ends.read_text())
    assert ends.read_text().split() == ["0", "1"]


@pytest.mark.parametrize("pages", [0, 400])
def test_peak_memory_of_a_tiny_program_is_its_own(build, tmp_path, pages):
    program = compiled(tmp_path, "few_pages.c",
                       f"-O2 -static -nostdlib -fno-stack-protector -DPAGES={pages}")
    peak = document(build, "stat", "--runs", 5, program)["commands"][0]["peak_memory_bytes"]
    # The kernel adds up each CPU's count of pages only now and then.
    batch = max(32, 2 * os.cpu_count())
    assert peak["median"] / 4096 == pytest.approx(pages, abs=4 * batch)


def test_the_program_inherits_what_it_would_from_the_shell(build, tmp_path):
    (tmp_path / "look").write_text("""
        exec >"$1"
        tr '\\0' '\\n' </proc/$$/environ | sort
        cd /proc/$$
        cat limits personality timerslack_ns oom_score_adj
        grep -E '^(Umask|Sig[BI]|Cpus_allowed|NoNewPrivs|THP)' /proc/self/status
        cut -d ' ' -f 5-7,18,19,41 stat  # group, session, terminal, priority and policy
        ls fd""")
    subprocess.run(["bash", "-ec", 'ulimit -Ss 1000 -Sn 99; umask 27; exec 7<look; sh look typed;'
                    '"$0" stat --runs 1 sh look timed; true', build / "callsift"],
                   cwd=tmp_path, capture_output=True, check=True, timeout=60)
    assert (tmp_path / "timed").read_text() == (tmp_path / "typed").read_text()


def test_the_program_has_its_input_though_ours_is_closed(build, tmp_path):
    (tmp_path / "in").write_text("word\n")
    callsift(build, "stat", *ONCE, "--input", "in", "grep", "word", cwd=tmp_path,
             through=("sh", "-c", '"$@" <&-', "sh"))


def test_a_script_that_names_no_interpreter_runs_in_the_shell(build, tmp_path):
    callsift(build, "stat", *ONCE, script(tmp_path, 'echo "$@" >>log'), "a", "b", cwd=tmp_path)
    assert (tmp_path / "log").read_text() == "a b\n"


def test_a_script_whose_interpreter_is_missing_is_not_run(build, tmp_path):
    done = callsift(build, "stat", script(tmp_path, "#!/no/such/shell\n"), status=2)
    assert "cannot run" in done.stderr and "No such file" in done.stderr


def test_stat_works_while_it_is_itself_recorded(build, tmp_path):
    recorder = (build / "callsift", "record", "--no-export", "-F", "4000", "-o", tmp_path / "run")
    callsift(build, "stat", "--runs", 30, shutil.which("true"), through=recorder)


def test_a_process_left_running_is_noted_and_left_alone(build, tmp_path):
    said = notes(build, "sh", "-c", "sleep 60 & echo $! >pid", cwd=tmp_path)
    pid = int((tmp_path / "pid").read_text())
    assert is_running(pid)
    os.kill(pid, signal.SIGKILL)
    assert "left processes running" in said


def test_work_that_is_not_waited_for_is_noted(build, tmp_path, known_costs):
    detach = '("$0" cpu 50 & echo $! >pid); while kill -0 $(cat pid); do sleep 0.05; done'
    said = notes(build, "sh", "-c", detach, known_costs, cwd=tmp_path)
    assert "did not wait for" in said and "left processes" not in said


def test_a_server_that_was_prepared_is_not_held_against_the_program(build, tmp_path):
    said = notes(build, "--prepare", "sleep 60 & echo $! >pid", "sh", "-c", "true & wait",
                 cwd=tmp_path)
    os.kill(int((tmp_path / "pid").read_text()), signal.SIGKILL)
    assert "left processes" not in said and "did not wait" not in said


def test_a_program_that_switches_all_the_time_is_counted_only_on_request(build, tmp_path):
    rally = compiled(tmp_path, "rally.c")
    words = ("stat", "--runs", 1, "--cpu", LAST_CPU)
    asked = document(build, *words, "--counters", "page-faults", rally)
    [counted] = asked["commands"]
    if counted["counters"]["page-faults"]["median"] is None:
        pytest.skip("nothing may be counted here")
    assert "counters slow it" in " ".join(asked["notes"])

    unasked = document(build, *words, rally)
    assert "counting would slow it" in str(unasked["commands"][0]["migrations"])
    assert "counters slow it" not in " ".join(unasked["notes"])
