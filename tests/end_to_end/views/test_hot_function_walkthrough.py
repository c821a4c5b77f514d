"""Runs the commands of docs/hot-function.md, and checks what the page says that they show."""
import os
import re
import shutil

from support import ROOT
from support.commands import run


def test_the_walkthrough_finds_the_cause_and_confirms_the_fix(build, reader, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    page = (ROOT / "docs/hot-function.md").read_text()
    shown = {}
    for command in re.findall(r"^\$ (.*)", page, re.MULTILINE):
        done = run(["sh", "-c", command], cwd=tmp_path,
                   env={"PATH": f"{build}:{os.environ['PATH']}", "COLUMNS": ""})
        assert done.returncode == 0, command + "\n" + done.stderr
        shown[command] = done.stdout

    def output_of(words):
        return [text for command, text in shown.items() if words in command]

    source = (ROOT / "examples/solver.cpp").read_text().splitlines()
    line = source.index("void advance(Plate& plate) {") + 1
    assert "advance(Plate&)" in output_of("--sort total")[0]
    assert f"solver.cpp:{line}," in output_of("--function advance")[0]
    advance, = reader.json("report", "before.callsift", "--function", "advance")["functions"]
    first, second = advance["callees"][:2]
    assert {first["name"], second["name"]} == {"assemble(Plate&)", "diffuse(Plate&)"}
    assert first["total"] + second["total"] >= 0.95 * advance["total"]
    assert re.search(r"% .*std::exp\(-distance\)", output_of("annotate")[0])

    before, after = output_of("callsift record")
    assert before == after and before.startswith("heat left")
    assert re.search(r"-[\d.]+ m?s\* +\S+ +not slower +assemble\(Plate&\)",
                     output_of("callsift diff")[0])
    assert re.search("(The|At equal CPU speed, the) whole fell", output_of("callsift diff")[0])
