"""What the agent needs from outside, and what it shows to the program."""
import re

from support.commands import output_of

# All that is safe in a signal handler, and that a sanitizer does not stand in front of.
HANDLER_MAY_USE = {"_GLOBAL_OFFSET_TABLE_", "__errno_location", "__ehdr_start"}


def symbols(*flags):
    return {line.split()[-1] for line in output_of("nm", *flags).splitlines()
            if line and not line.endswith(":")}


def test_the_handler_calls_nothing_outside_the_allowlist(build):
    handler = build / "profiler/agent/libhandler.a"
    defined = symbols("--defined-only", handler)
    assert any("handle_signal" in name for name in defined)
    # The unwinder's set-up shares a file with its decoder, and calls this once at start-up.
    outside = {name for name in symbols("--undefined-only", handler) - defined
               if "bind_libunwind" not in name}
    assert outside <= HANDLER_MAY_USE


def test_the_agent_links_only_libc_binds_at_once_and_stays_loaded(build):
    dynamic = output_of("readelf", "--dynamic", build / "libcallsift.so")
    assert set(re.findall(r"NEEDED.*\[(.*)\]", dynamic)) <= {"libc.so.6", "ld-linux-x86-64.so.2"}
    assert re.search(r"Flags: NOW NODELETE", dynamic)
    assert "__tls_get_addr" not in output_of("nm", "--dynamic", build / "libcallsift.so")


def test_the_agent_asks_the_loader_for_nothing_newer_than_glibc_2_17(build):
    info = output_of("readelf", "--version-info", build / "libcallsift.so")
    versions = re.findall(r"Name: GLIBC_(\S+)", info.split("Version needs")[1])
    assert "2.2.5" in versions
    # In fact nothing newer than 2.4, so that on an older glibc it loads, and can stand aside.
    assert [version for version in versions if not re.fullmatch(r"2\.[234](\.\d)?", version)] == []


def test_the_agent_exports_only_wrappers_and_its_own_interface(build):
    def exports(library):
        return {name.split("@")[0] for name in symbols("--dynamic", "--defined-only", library)}

    libc = output_of("gcc", "-print-file-name=libc.so.6").strip()
    ours = exports(build / "libcallsift.so")
    assert {name for name in ours - exports(libc) - {"__gmon_start__"}
            if not re.match(r"callsift_|__[a-z]+san_default_options$", name)} == set()
    assert ours.isdisjoint({"dlopen", "malloc", "memcpy", "backtrace"})
