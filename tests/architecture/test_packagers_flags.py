"""The agent keeps to its rules under the flags of Fedora's packagers. scripts/test-builds builds
all of callsift with those, and with Arch's."""
import json
import re
import shlex

from support import ROOT
from support.commands import output_of


def needs_of(agent):
    """Its libraries, and the symbol versions and symbols that it asks of them."""
    return set(re.findall(r"NEEDED.*\[(.*)\]", output_of("readelf", "--dynamic", agent))
               + re.findall(r"Name: (\S+) +Flags", output_of("readelf", "--version-info", agent))
               + output_of("nm", "--dynamic", "--undefined-only", "--just-symbols", agent).split())


def test_the_agent_needs_no_more_than_in_our_own_build(build, tmp_path):
    output_of(ROOT / "scripts/with-packager-flags", "fedora",
              "meson", "setup", "--buildtype", "plain", tmp_path, ROOT)
    commands = json.loads((tmp_path / "compile_commands.json").read_text())
    assert all("-Wp,-D_GLIBCXX_ASSERTIONS" in shlex.split(each["command"]) for each in commands)
    output_of("ninja", "-C", tmp_path, "libcallsift.so", timeout=1200)
    assert needs_of(tmp_path / "libcallsift.so") <= needs_of(build / "libcallsift.so")
