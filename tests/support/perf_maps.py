"""Records programs that write /tmp/perf-PID.map, and removes the maps that they leave."""
from pathlib import Path

from support.commands import run

JVM_FLAGS = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit"]


def record_and_tidy(bench, *command, **options):
    recorded = bench.record(*command, **options)
    for pid in {thread["pid"] for thread in recorded.json("--by", "thread")["threads"]}:
        Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)
        Path(f"/tmp/jit-{pid}.dump").unlink(missing_ok=True)
    return recorded


def java_classes(bench, source):
    """Compiles it, and returns the flags with which java finds it."""
    folder = bench.new_folder()
    run(["javac", "-J-XX:TieredStopAtLevel=1", "-d", folder, source], status=0)
    return ["-cp", folder]
