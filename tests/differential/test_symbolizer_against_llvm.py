"""Our functions, files, lines and inline chains equal llvm-symbolizer's."""
import json
import re
from collections import defaultdict
from os.path import normpath

import pytest

from support.binaries import C_SOURCES, Named, build_id, compile_in
from support.commands import output_of

LIBC = "/lib/x86_64-linux-gnu/libc.so.6"
BUILDS = [f"{compiler} -fuse-ld={linker} -gdwarf-{version} {pie}"
          for compiler in ("gcc", "clang") for linker in ("bfd", "lld", "mold")
          for version in (4, 5) for pie in ("-pie", "-no-pie")]
LTO_BUILDS = ["gcc -g -flto", "clang -g -flto -fuse-ld=lld", "clang -g -flto=thin -fuse-ld=lld"]


def compare(binary, named, same_function, at_least):
    """Checks every address to which LLVM gives a function and a line."""
    output = output_of("llvm-symbolizer", f"--obj={binary}", "--output-style=JSON", "--no-demangle",
                       input="\n".join(map(hex, named.addresses)),
                       env={"PATH": "/usr/bin"}, inherit=False)
    compared, wrong = 0, []
    for address, ours, line in zip(named.addresses, named.frames, output.splitlines()):
        theirs = json.loads(line)["Symbol"][::-1]
        if not theirs[-1]["Line"] or not theirs[0]["StartAddress"] + theirs[0]["FunctionName"]:
            continue
        compared += 1
        # LLVM puts a relative compilation folder before a path twice, so compare the ends.
        if len(ours) != len(theirs) or not all(
                same_function(name, frame["FunctionName"]) and number == frame["Line"]
                and file and normpath(frame["FileName"]).endswith(file)
                for (name, file, number), frame in zip(ours, theirs)):
            wrong.append((hex(address), ours, theirs))
    print(f"{compared} addresses compared, {len(wrong)} differ, named in {named.seconds:.3f} s")
    assert compared >= at_least
    assert not wrong, f"{len(wrong)} of {compared} differ, first {wrong[0]}"


def whole(symbol):
    return re.sub(r"\.(cold|part|isra|constprop|lto_priv|llvm|\d+)\b.*", "", symbol)


@pytest.mark.parametrize("command", BUILDS + LTO_BUILDS)
def test_c_is_named_alike_however_it_is_built(build, tmp_path, command):
    binary = compile_in(tmp_path, command + " -O2")
    named = Named(build, binary)
    compare(binary, named, lambda ours, theirs: ours == whole(theirs), at_least=100)
    assert ("main", "outer", "inner") in named.chains
    assert (("main", "across") in named.chains) == (command in LTO_BUILDS)
    assert named.names.count("main") == named.names.count("across") == 1
    assert sorted(f[1:] for f in named.functions if f[0] == "twin") == [
        (str(C_SOURCES[0]), 12), (str(C_SOURCES[1]), 4)]


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_optimised_templates_are_named_alike(build, tmp_path, compiler):
    source = tmp_path / "words.cpp"
    source.write_text("""#include <algorithm>
        #include <deque>
        #include <map>
        int main(int argc, char** argv) {
          std::deque<char*> words(argv, argv + argc);
          std::stable_sort(words.begin(), words.end());
          std::map<char, int> counts;
          for (char* word : words) ++counts[*word];
          return counts.size();
        }""")
    binary = compile_in(tmp_path, compiler + " -g -O2", [source])
    named = Named(build, binary)
    symbols = re.findall(r"_Z[\w.]+", output_of("strings", binary))
    plain = dict(zip(symbols, output_of("c++filt", "-i", input="\n".join(map(whole, symbols)))
                     .splitlines()))
    compare(binary, named, at_least=2000, same_function=lambda ours, theirs:
            ours == plain[theirs] if theirs in plain else whole(theirs).split("<")[0] in ours)


def test_libc_is_named_alike_up_to_aliases(build):
    named = Named(build, LIBC)
    places = defaultdict(set)
    identity = build_id(LIBC)
    debug_file = f"/usr/lib/debug/.build-id/{identity[:2]}/{identity[2:]}.debug"
    for row in output_of("nm", debug_file).splitlines():
        places[row[19:].split("@")[0]].add(row[:16])

    def same_function(ours, theirs):
        # An inlined copy with no body of its own has only glibc's internal spelling.
        return (ours.strip("_") in theirs or places[ours] & places[whole(theirs)])

    compare(LIBC, named, same_function, at_least=2500)
    assert {"malloc", "getaddrinfo"} <= set(named.names)
    assert not [name for name in named.names if name.startswith("__GI_")]
