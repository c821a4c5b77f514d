"""Records programs that write /tmp/perf-PID.map, and removes the maps that they leave."""
import subprocess
from pathlib import Path

from recording import PATIENCE_S

JVM_FLAGS = ["-XX:+PreserveFramePointer", "-XX:+UnlockDiagnosticVMOptions",
             "-XX:+DumpPerfMapAtExit"]


def record_and_tidy(bench, *command, **options):
    run = bench.record(*command, **options)
    for pid in {thread["pid"] for thread in run.json("--by", "thread")["threads"]}:
        Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)
    return run


def java_classes(bench, source):
    """Compiles it, and returns the flags with which java finds it."""
    folder = bench.new_folder()
    subprocess.run(["javac", "-J-XX:TieredStopAtLevel=1", "-d", folder, source], check=True,
                   timeout=PATIENCE_S)
    return ["-cp", folder]
