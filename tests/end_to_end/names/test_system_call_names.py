"""A system call keeps its own name behind the cancellation stubs of glibc 2.41 and later.
scripts/test-builds runs this on such a glibc, with and without its debug file."""
import pytest

STAND_INS = {"stand-in": [], "stripped stand-in": ["-s"]}


def program_with(bench, libc):
    libraries = []
    if libc in STAND_INS:
        libraries = [bench.program("toolchains/stub_libc.c", "-shared", "-fPIC", *STAND_INS[libc],
                                   name="libc-2.41.so")]
    return bench.program("toolchains/system_calls.c", *libraries)


def share_ending_in(stacks, name):
    # With its debug file, glibc has `pwrite64` as another name of `pwrite`.
    return sum(amount for stack, amount in stacks.items()
               if stack[-1].removesuffix("64") == name) / sum(stacks.values())


@pytest.mark.parametrize("arguments", [[], ["threaded"]], ids=["alone", "threaded"])
@pytest.mark.parametrize("libc", ["system", *STAND_INS])
def test_time_and_waits_end_in_the_call(bench, libc, arguments):
    recorded = bench.record(program_with(bench, libc), *arguments, switches=True)
    running, blocked = recorded.stacks(), recorded.stacks("blocked")
    assert share_ending_in(running, "read") > 0.3, running
    assert share_ending_in(running, "pwrite") > 0.3, running
    assert share_ending_in(blocked, "accept") > 0.8, blocked
    for text in [recorded.done.stderr, recorded.callgrind.read_text(),
                 recorded.output_of("report", "--json"),
                 recorded.output_of("report", "--top-down"),
                 recorded.output_of("report", "--function", "read")]:
        assert "syscall_cancel" not in text and "no symbols" not in text


@pytest.mark.parametrize("libc", STAND_INS)
def test_without_stacks_the_stub_is_named_and_explained(bench, libc):
    recorded = bench.record(program_with(bench, libc), "threaded", stacks=False)
    assert share_ending_in(recorded.stacks(), "__syscall_cancel_arch") > 0.8
    assert "Record with stacks to tell them apart" in " ".join(recorded.done.stderr.split())
