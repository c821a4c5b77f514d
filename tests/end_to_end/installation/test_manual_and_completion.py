"""The installed manual page in `man`, and the installed completions in the real shells."""
import json
import os
import pty
import re
import select
import subprocess
from pathlib import Path

import pytest

from support.commands import callsift


@pytest.fixture(scope="module")
def prefix(build, tmp_path_factory):
    """The generated files, and callsift, each where Meson installs it."""
    root = tmp_path_factory.mktemp("installed")
    plan = json.loads((build / "meson-info/intro-installed.json").read_text())
    for source, target in plan.items():
        if Path(source).parent == build / "manual" or Path(source) == build / "callsift":
            placed = root / target.lstrip("/")
            placed.parent.mkdir(parents=True, exist_ok=True)
            placed.symlink_to(source)
    return next(root.glob("**/bin"), root).parent


@pytest.fixture(scope="module")
def helps(build):
    def help_of(*words):
        return callsift(build, *words, "--help").stdout
    return {name: help_of(name) for name in re.findall(r"^  (\w+)  ", help_of(), re.MULTILINE)}


@pytest.fixture
def environment(prefix, tmp_path):
    (tmp_path / "my run.callsift").touch()
    return {"PATH": f"{prefix}/bin:/usr/bin:/bin", "HOME": str(tmp_path), "TERM": "dumb",
            "XDG_DATA_DIRS": f"{prefix}/share", "LANG": "C.UTF-8"}


def long_flags(help):
    return set(re.findall(r"^  (?:-\w \[ )?(--[\w-]+)", help, re.MULTILINE))


def test_the_manual_page_holds_every_commands_help_and_draws_no_warning(prefix, helps, environment):
    done = subprocess.run(["man", "--warnings=w", "-M", prefix / "share/man", "callsift"],
                          capture_output=True, encoding="utf-8", timeout=60,
                          env={**environment, "MANWIDTH": "80"})
    assert (done.returncode, done.stderr) == (0, "")
    page = "".join(done.stdout.split())
    assert {"report", "export"} <= set(helps)
    for help in helps.values():
        help = re.sub(r"  -h \[ --help \].*|Usage:|Flags:", "", help)
        help = re.sub(r"(-\w) \[ (\S+) \]", r"\1, \2", help)
        assert "".join(help.split()) in page


def after_tab(shell, line, environment):
    """Types `line` and a tab at the shell's prompt, and returns the words that are then there."""
    start, setup = {
        "bash": ("bash --norc -i", ". /usr/share/bash-completion/bash_completion"),
        "zsh": ("zsh -f -i", "fpath+=$XDG_DATA_DIRS/zsh/site-functions; bindkey -e; "
                             "autoload compinit; compinit -u"),
    }[shell]
    ours, theirs = pty.openpty()
    shown = b""

    def wait_for(pattern):
        nonlocal shown
        while not re.search(pattern, shown):
            assert select.select([ours], [], [], 60)[0], shown
            shown += os.read(ours, 4096)

    with subprocess.Popen(["setsid", "--ctty", *start.split()], stdin=theirs, stdout=theirs,
                          stderr=theirs, env=environment, cwd=environment["HOME"]) as process:
        try:
            os.write(ours, f"{setup}; PS1=rea''dy\n".encode())
            wait_for(b"ready")
            os.write(ours, f"{line}\t\x01printf '<%s>' \x05 e''nd\n".encode())
            wait_for(b"<end>")
        finally:
            process.kill()
            os.close(theirs)
            os.close(ours)
    return re.findall(r"<([^<>%]*)>", shown[shown.index(b"<callsift>"):].decode())[1:-1]


@pytest.mark.parametrize("shell", ["bash", "zsh"])
@pytest.mark.parametrize("line, last_word", [
    ("exp", "export"),
    ("export --form", "--format"),
    ("export --format fi", "firefox"),
    ("export --format=pp", "--format=pprof"),
    ("report --metric=cpu --sort t", "total"),
    ("report --json my", "my run.callsift"),
    ("export -o my", "my run.callsift"),
    ("report --form", "--form"),
    ("record -F 100 --swi", "--switches"),
    ("record -o run -- whoam", "whoami"),
    ("record --delay=1s --stacks whoam", "whoami"),
    ("record -- callsift export --form", "--format"),
    ("record whoami --swi", "--swi"),
])
def test_a_tab_completes(environment, shell, line, last_word):
    assert after_tab(shell, f"callsift {line}", environment) == [*line.split()[:-1], last_word]


def test_fish_offers_every_command_and_exactly_its_flags(helps, environment):
    def offers(line):
        text = subprocess.check_output(["fish", "-c", f"complete -C 'callsift {line}'"],
                                       env=environment, text=True, timeout=60)
        return {offer.split("\t")[0] for offer in text.splitlines()}
    assert offers("") == set(helps)
    for command, help in helps.items():
        assert offers(f"{command} --") == long_flags(help)
    assert offers("export --metric ") == {"cpu", "user", "kernel", "blocked", "runnable", "wall",
                                          "switches", "critical"}
