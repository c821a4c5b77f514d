"""Runs a command to its end: callsift, a compiler or any other."""
import json
import os
import pwd
import subprocess

PATIENCE_S = 300


def run(command, env=None, status=None, inherit=True, unprivileged=False, **options):
    """Checks `status` unless it is None. `env` adds to our environment, or without `inherit`
    replaces it. With `unprivileged`, runs as `nobody` if we are root."""
    if unprivileged and os.geteuid() == 0:
        nobody = pwd.getpwnam("nobody")
        options.update(user=nobody.pw_uid, group=nobody.pw_gid, extra_groups=[])
    # Those that steer the tests, such as CALLSIFT_BUILD, would draw a warning.
    inherited = {name: value for name, value in os.environ.items()
                 if inherit and not name.startswith("CALLSIFT_")}
    environment = {**inherited, **{name: str(value) for name, value in (env or {}).items()}}
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run([str(word) for word in command], env=environment, **{
        "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8",
        "errors": "replace", "timeout": PATIENCE_S, **options})
    assert status in (None, done.returncode), (
        f"{done.args} gave {done.returncode}, not {status}:\n{done.stderr}{done.stdout or ''}")
    return done


def output_of(*command, **options):
    return run(command, status=0, **options).stdout


def tool(build, name):
    """A file that scripts/test-tools installs in the build folder."""
    path = build / "tools" / name
    assert path.exists(), f"{path} is missing: run scripts/test-tools"
    return path


def callsift(build, *words, status=0, through=(), **options):
    """Runs the callsift in that folder, behind the words of `through`. It must print UTF-8."""
    return run([*through, build / "callsift", *words], status=status,
               **{"errors": "strict", "timeout": 120, **options})


def document(build, command, *words, **options):
    return json.loads(callsift(build, command, "--json", *words, **options).stdout)


def export(build, recording, name, *flags):
    """Writes the file of that name beside the recording."""
    callsift(build, "export", recording, "-o", recording.parent / name, *flags)
    return recording.parent / name
