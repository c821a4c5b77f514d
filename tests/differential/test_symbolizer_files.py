"""Each way of storing debug information gives the same names; a wrong file gives none."""
import functools
import http.server
import os
import random
import re
import shutil
import threading

import pytest

from support.binaries import SOURCES, Named, build_id, code_addresses, compile_in
from support.commands import output_of

DETACH = "objcopy --only-keep-debug app app.dbg && strip app"
LINK = DETACH + " && objcopy --add-gnu-debuglink=app.dbg app"
DWZ = "cp app copy && dwz -m shared.dwz app copy"
MINI = "objcopy --only-keep-debug app m && strip -g m app && xz m && strip app && " \
       "objcopy --add-section .gnu_debugdata=m.xz app"
STORAGE = {
    "zlib": ("gcc", "objcopy --compress-debug-sections=zlib app"),
    "zlib-gnu": ("gcc", "objcopy --compress-debug-sections=zlib-gnu app"),
    "zstd": ("gcc", "objcopy --compress-debug-sections=zstd app"),
    "dwz": ("gcc", DWZ),
    "debuglink": ("gcc", LINK),
    "debuglink by checksum": ("gcc -Wl,--build-id=none", LINK),
    "build-ID folder": ("gcc -Wl,--build-id=0xabcdef01", DETACH + " && mkdir -p d/.build-id/ab"
                        " && mv app.dbg d/.build-id/ab/cdef01.debug"),
    "unstripped copy": ("gcc", "mkdir d && cp app d && strip app"),
}


def altered(build, folder, command, script, **options):
    """The names before and after a shell script has worked on the binary."""
    binary = compile_in(folder, command + " -g -O2")
    before = Named(build, binary)
    assert ("main", "outer", "inner") in before.chains
    output_of("sh", "-c", script, cwd=folder)
    return before, Named(build, binary, before.addresses, **options)


def is_nameless(named):
    return all(re.fullmatch(r"app\+0x[0-9a-f]+", name) for name in named.names)


@pytest.mark.parametrize("storage", STORAGE)
def test_storage_does_not_change_the_names(build, tmp_path, storage):
    before, after = altered(build, tmp_path, *STORAGE[storage], debug_folders=[f"{tmp_path}/d"])
    assert (after.frames, after.functions) == (before.frames, before.functions)
    assert "unread" not in after.notes


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("version", [4, 5])
def test_split_dwarf_gives_the_same_names(build, tmp_path, compiler, version):
    command = f"{compiler} -O2 -gdwarf-{version}"
    whole = Named(build, compile_in(tmp_path / "whole", command))
    split = Named(build, compile_in(tmp_path / "split", command + " -gsplit-dwarf"))
    assert (split.frames, split.functions) == (whole.frames, whole.functions)


@pytest.mark.parametrize("command, script, note", [
    ("gcc", "strip -g --keep-file-symbols app", "Build it with -g"),
    ("gcc", MINI, "Build it with -g"),
    ("gcc", DWZ + " && rm shared.dwz && mkfifo shared.dwz", "shared.dwz"),
    ("gcc -gdwarf-4 -gsplit-dwarf", "llvm-dwp -e app -o app.dwp && rm *.dwo", "app.dwp"),
    ("gcc -gsplit-dwarf", "for f in *.dwo; do rm $f; mkfifo $f; done", ".dwo' is missing"),
])
def test_symbols_serve_where_dwarf_cannot(build, tmp_path, command, script, note):
    before, after = altered(build, tmp_path, command, script)
    assert note in after.notes
    assert after.names.count("main") == 1
    assert [f[0][0] for f in after.frames if f[0][0] in ("main", "twin")] == [
        f[0][0] for f in before.frames if f[0][0] in ("main", "twin")]
    assert script == MINI or after.names.count("twin") == 2


def test_stripped_code_is_grouped_by_function_and_not_misnamed(build, tmp_path):
    before, after = altered(build, tmp_path, "gcc -Wl,--export-dynamic-symbol=across", "strip app")
    pairs = list(zip(before.addresses, before.frames, after.frames))
    start = min(address for address, old, _ in pairs if old[0][0] == "second")
    assert {new[0][0] for _, old, new in pairs if old[0][0] == "second"} == {f"app+{start:#x}"}
    assert {old[0][0] for _, old, new in pairs if new[0][0] == "across"} == {"across"}
    assert "do not strip" in after.notes


@pytest.mark.parametrize("script, note", [
    ("rm app", "is missing"),
    ("rm app && mkfifo app", "not a regular file"),
    ("ln -sf /dev/zero app", "not a regular file"),
    ("echo text > app", "not an ELF file"),
    (f"gcc -g {SOURCES}/*.c -o app", "has changed"),
    (LINK + f" && gcc -g {SOURCES}/*.c -o app.dbg", "another build"),
])
def test_a_wrong_file_gives_no_names_and_a_reason(build, tmp_path, script, note):
    _, after = altered(build, tmp_path, "gcc -Wl,--build-id=0xabcdef01", script,
                       build_id="abcdef01")
    assert is_nameless(after) and note in after.notes


@pytest.mark.parametrize("command", ["g++ -g -O2", "g++ -g -O2 -gz"])
def test_damaged_files_still_give_a_frame_for_each_address(build, tmp_path, command):
    binary = compile_in(tmp_path, command, [SOURCES / "names.cpp"])
    addresses = code_addresses(binary) + code_addresses(binary, ".plt")
    sound, dice = binary.read_bytes(), random.Random(1)
    for attempt in range(150):
        data = bytearray(sound[:dice.randrange(len(sound)) + 1] if attempt % 10 == 0 else sound)
        for _ in range(dice.choice([5, 40, 200])):
            data[dice.randrange(len(data))] = dice.choice([0, 0xff, dice.randrange(256)])
        binary.write_bytes(data)
        assert all(frames and frames[0][0] for frames in Named(build, binary, addresses).frames)


@pytest.mark.parametrize("linker", ["bfd", "lld", "mold", "bfd -Wl,-z,ibtplt"])
def test_plt_stubs_are_named_after_their_targets(build, tmp_path, linker):
    binary = compile_in(tmp_path, f"gcc -O2 -fuse-ld={linker}")
    addresses = code_addresses(binary, ".plt.sec" if "ibt" in linker else ".plt")
    names = set(Named(build, binary, addresses).names)
    assert names - {"[plt]", "__cxa_finalize@plt"} == {"abort@plt", "getenv@plt"}


@pytest.mark.parametrize("inlining", ["noinline", "always_inline"])
def test_internal_cpp_functions_are_spelt_as_the_demangler_does(build, tmp_path, inlining):
    binary = compile_in(tmp_path, f"g++ -g -w -DINLINING={inlining}", [SOURCES / "names.cpp"])
    expected = {"main", "(anonymous namespace)::Grid::fill(char const*, unsigned long) const"}
    for closure in ("main::{lambda(int)#1}", "main::{lambda(int)#2}"):
        expected |= {f"{closure}::operator()(int) const",
                     f"void twice<{closure}>({closure} const&, int (*)(int))"}
    assert expected <= {name for name, file, _ in Named(build, binary).functions if file}


@pytest.mark.parametrize("command, source, names", [
    ("gfortran -g", "grid.f90", {"grid::solve", "weather"}),
    ("gfortran", "grid.f90", {"grid::solve"}),
    ("rustc -g", "grid.rs", {"grid::mesh::solve", "grid::main"}),
])
def test_fortran_and_rust_read_as_in_the_source(build, tmp_path, command, source, names):
    binary = compile_in(tmp_path, command, [SOURCES / source])
    starts = [int(row, 16) for row in re.findall(r"^(\w+) [tT]", output_of("nm", binary), re.M)]
    assert names <= set(Named(build, binary, starts).names)


def test_discarded_code_lends_nothing_to_the_code_at_its_addresses(build, tmp_path):
    source = tmp_path / "dead.c"
    source.write_text("volatile int x; int main() { x = 1; return x; }\nvoid dead() {\n"
                      + "x += 3;\n" * 2000 + "}\n")
    binary = compile_in(tmp_path, "gcc -g -ffunction-sections -Wl,--gc-sections", [source])
    named = Named(build, binary)
    assert "main" in named.names and "dead" not in named.names
    assert {frames[-1][2] for frames in named.frames} <= {0, 1}


def test_folded_functions_keep_the_name_that_their_definition_has(build, tmp_path):
    source = tmp_path / "same.c"
    source.write_text("int b(int n) { return n * 7; }\nint a(int n) { return n * 7; }\n"
                      "int main(int n, char** v) { return a(n) + b(n); }\n")
    command = "clang -g -ffunction-sections -fuse-ld=lld -Wl,--icf=all"
    named = Named(build, compile_in(tmp_path, command, [source]))
    assert [(name, line) for name, _, line in named.functions if name in ("a", "b")] == [("b", 1)]


def test_relative_sources_are_resolved_and_then_mapped(build, tmp_path):
    shutil.copytree(SOURCES, tmp_path / "src")
    binary = compile_in(tmp_path / "out", "gcc -g", ["../src/first.c", "../src/second.c"])
    assert ("main", f"{tmp_path}/src/first.c", 14) in Named(build, binary).functions
    mapping = [[f"{tmp_path}/sr", "/wrong"], [f"{tmp_path}/src/", "/new"]]
    assert ("main", "/new/first.c", 14) in Named(build, binary, source_map=mapping).functions


def test_libc_without_its_debug_package_has_exported_names_and_advice(build):
    named = Named(build, "/lib/x86_64-linux-gnu/libc.so.6", system_debug_folder="")
    assert "malloc" in named.names and "_int_malloc" not in named.names
    assert "Install libc6-dbg" in named.notes


def test_debuginfod_is_asked_only_on_request(build, tmp_path, monkeypatch):
    binary = compile_in(tmp_path, "gcc -g")
    os.makedirs(served := tmp_path / "buildid" / build_id(binary))
    shutil.copy(binary, served / "debuginfo")
    output_of("strip", binary)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        unasked, touched = Named(build, binary), (tmp_path / "cache").exists()
        asked = Named(build, binary, debuginfod=True)
        server.shutdown()
    assert is_nameless(unasked) and not touched
    assert ("main", "outer", "inner") in asked.chains
