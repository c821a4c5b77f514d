"""An OpenMP program, and the tools in it, see nothing of the hooks."""
import pytest

ENVIRONMENT = {"OMP_WAIT_POLICY": "passive", "OMP_CANCELLATION": "true"}


def same_as_bare(bench, *command, env=None):
    env = {**ENVIRONMENT, **(env or {})}
    bare = bench.execute(command, env=env, status=0).stdout
    assert bench.record(*command, env=env, frequency=4000).done.stdout == bare
    return bare


def constructs(bench, compiler, *flags):
    return bench.program("openmp/constructs.cpp", "-std=c++17", "-fopenmp", "-ldl", *flags,
                         compiler=compiler)


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_arguments_results_exceptions_and_cancel_directives(bench, compiler):
    output = same_as_bare(bench, constructs(bench, compiler), "all")
    assert output.count("arguments 1308882\n") == output.count("caught 2, went on 0\n") == 2


def test_a_thread_that_is_cancelled_in_a_region_is_unwound(bench):
    assert same_as_bare(bench, constructs(bench, "g++"), "cancel") == "cleaned up\n"


@pytest.mark.parametrize("variable", ["OMP_TOOL_LIBRARIES", "LD_PRELOAD"])
def test_an_ompt_tool_is_told_the_same(bench, variable):
    tool = bench.program("openmp/tool.c", "-shared", "-fPIC", compiler="clang")
    program = constructs(bench, "clang++")
    assert f"region in {program}+" in same_as_bare(bench, program, "all", env={variable: tool})


@pytest.mark.parametrize("linker", ["bfd", "mold"])
@pytest.mark.parametrize("binding", ["lazy", "now"])
def test_a_preloaded_wrapper_gets_every_call_as_it_was_made(bench, binding, linker):
    wrapper = bench.program("openmp/wrapper.c", "-shared", "-fPIC")
    program = constructs(bench, "g++", f"-Wl,-z,{binding}", f"-fuse-ld={linker}")
    assert f"region in {program}\n" in same_as_bare(bench, program, "all",
                                                    env={"LD_PRELOAD": wrapper})


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_the_loader_binds_each_linkers_lazy_call_among_two_runtimes(bench, linker):
    program = constructs(bench, "g++", "-Wl,-z,lazy", f"-fuse-ld={linker}", "-Wl,--no-as-needed",
                         "-lgomp", "-l:libomp.so.5")
    assert "arguments 1308882" in same_as_bare(bench, program, "all")


def test_the_child_of_a_raw_fork_opens_a_region(bench):
    assert same_as_bare(bench, constructs(bench, "g++"), "raw_fork") == "status 0\n"


def test_read_only_slots_stay_so(bench):
    """Each of the program's own mappings has the same size and rights."""
    def mappings(output):
        rows = [line.split() for line in output.splitlines() if line.endswith(str(program))]
        return [(row[1], row[2]) for row in rows]

    program = constructs(bench, "g++", "-Wl,-z,now")
    assert mappings(bench.record(program, "maps").done.stdout) == \
        mappings(bench.execute([program, "maps"]).stdout) != []
