"""The note on a language that callsift cannot see into."""
import re
import shutil

import pytest

from support import PROGRAMS
from support.commands import run

SCRIPTS = PROGRAMS / "languages"
C_ADVICE = ["-fasynchronous-unwind-tables", "has no source lines", "option to write"]


def languages_in(recorded):
    return re.findall(r"of the time is under (\w+) code", " ".join(recorded.report["notes"]))


@pytest.mark.parametrize("language, command, script, advice", [
    ("Ruby", ["ruby"], "busy.rb", "stackprof"),
    ("R", ["Rscript"], "busy.R", "Rprof()"),
    ("LuaJIT", ["luajit"], "busy.lua", "luajit -jp"),
    ("LuaJIT", ["luajit", "-joff"], "busy.lua", "luajit -jp"),
    ("Lua", ["lua5.4"], "busy.lua", "debug.sethook"),
    ("Perl", ["perl"], "busy.pl", "NYTProf"),
    ("PHP", ["php"], "busy.php", "Xdebug"),
    ("Tcl", ["tclsh"], "busy.tcl", "profiler::init")])
def test_it_is_named_whatever_its_interpreter_is_called(bench, language, command, script, advice):
    disguised = shutil.copy(shutil.which(command[0]), bench.new_folder() / "server")
    recorded = bench.record(disguised, *command[1:], SCRIPTS / script)
    assert languages_in(recorded) == [language]
    assert advice in recorded.done.stderr
    assert not [words for words in C_ADVICE if words in recorded.done.stderr and "JIT" in language]


def test_haskell_is_known_even_stripped_and_gets_no_advice_for_c(bench):
    folder = bench.new_folder()
    run(["ghc", "-O", "-outputdir", folder, "-o", folder / "busy", SCRIPTS / "busy.hs"], status=0)
    run(["strip", "-o", folder / "stripped", folder / "busy"], status=0)
    for name in ("busy", "stripped"):
        recorded = bench.record(folder / name)
        assert languages_in(recorded) == ["Haskell"]
        assert "ghc -prof" in recorded.done.stderr
        assert not [words for words in C_ADVICE if words in recorded.done.stderr]


def test_a_language_that_took_little_of_the_time_is_not_mentioned(bench):
    script = "perl -e '$n++ for 1 .. 100000'; exec lua5.4 -e 'while os.clock() < 1 do end'"
    recorded = bench.record("sh", "-c", script, frequency=2000)
    assert recorded.under("Perl_runops_standard") > 0
    assert languages_in(recorded) == ["Lua"]
