"""Loads a file in the real KCachegrind, on a virtual display, and tells how that went."""
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PATIENCE_S = 90


def load_in_kcachegrind(path):
    """Returns the window's title, which names the file once it has loaded, and the complaints."""
    with tempfile.TemporaryDirectory() as home:
        environment = {"PATH": os.environ["PATH"], "HOME": home, "XDG_RUNTIME_DIR": home,
                       "LANG": "C.UTF-8", "QT_QPA_PLATFORM": "xcb"}
        session = subprocess.run(
            ["timeout", str(2 * PATIENCE_S), "xvfb-run", "--auto-servernum", "dbus-run-session",
             "--", sys.executable, __file__, Path(path).resolve(), Path(home, "title")],
            env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace")
        assert session.returncode == 0, session.stdout
        title = Path(home, "title").read_text()
    return title, re.findall(r'^.*Loading ".*" : \d+ :.*$', session.stdout, re.MULTILINE)


def wait_for_title(path):
    """Runs inside the session. Returns an empty title if no window ever names the file."""
    viewer = subprocess.Popen(["kcachegrind", path])
    try:
        deadline = time.monotonic() + PATIENCE_S
        while time.monotonic() < deadline and viewer.poll() is None:
            windows = subprocess.run(["xwininfo", "-root", "-tree"], stdout=subprocess.PIPE,
                                     errors="replace").stdout
            for title in re.findall(r'"(.*)": \("kcachegrind"', windows):
                if Path(path).name in title:
                    return title
            time.sleep(0.1)
        return ""
    finally:
        viewer.kill()
        viewer.wait()


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(wait_for_title(sys.argv[1]))
