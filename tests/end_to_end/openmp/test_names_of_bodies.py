"""The body of a region or task counts as the function that wrote it."""
import pytest

PASSIVE = {"OMP_WAIT_POLICY": "passive", "KMP_BLOCKTIME": "0"}


def self_costs(recorded, program):
    return [(row["name"], row["self"]) for row in recorded.report["functions"]
            if (row["module"] or "").endswith(program.name)]


@pytest.mark.parametrize("flags", [("-g",), ("-g0",), ("-g", "-O0"), ("-g0", "-no-pie", "-fno-pie"),
                                   ("-g", "-flto")], ids=" ".join)
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_cpp(bench, compiler, flags):
    if compiler == "clang++" and "-flto" in flags:
        flags = ("-gline-tables-only",)  # its LTO needs a linker's plugin
    program = bench.program("openmp/writers.cpp", "-fopenmp", *flags, compiler=compiler)
    rows = self_costs(bench.record(program, env=PASSIVE), program)
    total = sum(cost for _, cost in rows)
    # Without lines, nothing tells Clang's inlined writer from the function that it is in.
    inlined = "main" if compiler == "clang++" and "-g0" in flags else "smooth"
    for writer in ("relax", "spawn", inlined):
        [cost] = [cost for name, cost in rows if writer in name]
        assert cost > total / 50, rows
    assert [name for name, _ in rows if "omp_fn" in name or ".omp" in name] == []


@pytest.mark.parametrize("debug", ["-g", "-g0"])
def test_fortran(bench, debug):
    program = bench.program("openmp/relax.f90", "-fopenmp", "-fno-inline", debug,
                            f"-J{bench.new_folder()}", compiler="gfortran")
    recorded = bench.record(program, env=PASSIVE)
    [cost] = [cost for name, cost in self_costs(recorded, program) if "relax" in name]
    assert cost > 0.8 * recorded.report["total"]
    assert recorded.under("grid::step", "grid::relax") == recorded.under("grid::relax") > 0
    if debug == "-g":
        assert "total = total + sqrt" in recorded.output_of("annotate", "relax")
