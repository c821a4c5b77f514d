"""Jobs under real Slurm, MPICH and Open MPI across two hosts, run by a user who is not root.
Needs root to make the hosts, and the packages in scripts/packages-clusters.txt."""
import re
from pathlib import Path

import pytest

from support.known_imbalance import check_imbalance
from support.recording import Recorded
from systems.cluster_hosts import LOGIN, NODES, connected_hosts, output_of, wait_until
from systems.slurm_cluster import Slurm

RECORD = "$CALLSIFT record"
PRELOAD = "env LD_PRELOAD=$AGENT CALLSIFT_OUTPUT=run"


@pytest.fixture(scope="module")
def slurm(bench):
    with connected_hosts() as hosts:
        yield Slurm(hosts, bench.new_folder())


@pytest.fixture
def folder(bench):
    return bench.new_folder()


@pytest.fixture
def shell(bench, slurm, folder):
    """Runs commands on the login host. `batch SCRIPT [FLAGS]` awaits a job, and shows its log."""
    batch = 'batch() { trap "cat slurm-*.out" EXIT; sbatch --quiet --wait --wrap "$@"; }\n'
    yield lambda script: slurm.run(batch + script, folder, CALLSIFT=str(bench.callsift),
                                   AGENT=str(bench.agent))
    slurm.run("scancel --me")
    slurm.drain()


def uneven_ranks(bench, mpi):
    return bench.program("uneven_ranks.c", Path(__file__).with_name("cluster_finalize.c"),
                         compiler=f"mpicc.{mpi}")


def stems_in(folder):
    return sorted(path.stem for path in folder.glob("*.callsift"))


def merged(bench, folder):
    stem = bench.new_folder() / "job"
    done = bench.run("merge", *folder.glob("*.callsift"), "-o", stem, unprivileged=True)
    assert done.returncode == 0, done.stderr
    return Recorded(bench, stem)


def by_rank(recorded):
    return recorded.json("--by", "rank", "--no-inline")


@pytest.mark.parametrize("mpi, job", [
    ("mpich", f"srun -N2 --mpi=pmi2 {RECORD} -o run.%r -- PROGRAM"),
    ("mpich", f"srun -N2 --mpi=pmi2 {PRELOAD} PROGRAM"),
    ("mpich", f"batch 'srun --mpi=pmi2 {RECORD} -o run -- PROGRAM' -N2"),
    ("mpich", f"mpiexec.mpich -n 2 {RECORD} -o run -- PROGRAM"),
    # Both ranks on the first host, where both inherit SLURM_PROCID=0.
    ("mpich", f"batch 'mpiexec.mpich -n 2 -ppn 2 {RECORD} -o run -- PROGRAM' -N2 -n4"),
    # One on each host, and again both with SLURM_PROCID=0.
    ("openmpi", f"batch 'mpirun.openmpi --bind-to none {RECORD} -o run -- PROGRAM' -N2 -n2"),
    ("openmpi", f"srun -N2 --mpi=pmix {RECORD} -o run -- PROGRAM")],
    ids=["srun", "srun-preloaded", "sbatch-srun", "mpiexec", "sbatch-mpiexec", "sbatch-mpirun",
         "srun-pmix"])
def test_ranks_merge_into_their_known_imbalance(bench, shell, folder, mpi, job):
    output = shell(job.replace("PROGRAM", str(uneven_ranks(bench, mpi))))
    assert stems_in(folder) == ["run.0", "run.1"]
    assert output.count("Next: callsift report") == job.count(RECORD)
    assert check_imbalance(by_rank(merged(bench, folder)), output) == "run.1"


def test_ranks_with_one_pid_on_two_hosts_stay_apart(bench, folder):
    with connected_hosts() as hosts:
        mpiexec = hosts[LOGIN].start(
            "mpiexec.mpich", "-launcher", "manual", "-hosts", ",".join(NODES), "-n", 2,
            bench.callsift, "record", "--", uneven_ranks(bench, "mpich"), folder=folder)
        # We stand in for ssh: mpiexec prints what each host is to run.
        for node in NODES:
            hosts[node].start(*mpiexec.stdout.readline().split()[1:])
        output = output_of(mpiexec)
    first, second = stems_in(folder)
    assert second == first + "-2"
    assert len(list(folder.glob("callgrind.out.*"))) == 2
    job = merged(bench, folder)
    assert len({process["pid"] for process in job.json("--by", "process")["processes"]}) == 1
    check_imbalance(by_rank(job), output)


def test_spinning_in_mpichs_transport_is_not_work_even_without_stacks(bench, shell, folder):
    shell(f"mpiexec.mpich -n 2 {RECORD} --no-stacks -o run -- {uneven_ranks(bench, 'mpich')}")
    job = merged(bench, folder)
    document = by_rank(job)
    in_ucx = re.compile("(lib)?uc[pst]").match
    assert not [row["name"] for row in document["imbalance"] if in_ucx(row["name"])]
    assert any(in_ucx(site["call"]) for site in document["spinning"])
    assert "system calls count as work" in job.output_of("report", "--by", "rank")


@pytest.mark.parametrize("job, stems", [
    ("srun -N2 RECORD -o %h true", "node1.0 node2.1"),
    ("srun -N2 -n4 RECORD -o %r-%h true", "0-node1 1-node1 2-node2 3-node2"),
    ("srun -N2 RECORD -o 5%%r true", "5%r.0 5%r.1"),
    ("srun -n1 RECORD -o run true", "run"),
    ("batch 'RECORD -o run true' -N2", "run"),
    ("batch 'RECORD -o run.%a true' --array=0,1,7", "run.0 run.1 run.7"),
    ("batch 'srun RECORD -o run.%a true' --array=4,5 -n2", "run.4.0 run.4.1 run.5.0 run.5.1"),
    ("batch 'mpiexec.mpich -n 3 RECORD -o run true' -N2", "run.0 run.1 run.2"),
    ("batch 'mpiexec.mpich -pmi-port -n 3 RECORD -o run true' -N2", "run.0 run.1 run.2"),
    ("batch 'mpirun.openmpi --bind-to none RECORD -o run true' -N2 -n4", "run.0 run.1 run.2 run.3"),
    ("srun -n2 mpiexec.mpich -launcher fork -hosts localhost -n 1 RECORD -o run true",
     "run.0 run.1"),
    ("srun -N2 --export=ALL,LD_PRELOAD=$AGENT,CALLSIFT_OUTPUT=run true", "run.0 run.1")])
def test_every_task_gets_files_of_its_own(shell, folder, job, stems):
    shell(job.replace("RECORD", RECORD))
    assert stems_in(folder) == stems.split()


def test_a_launcher_that_is_recorded_from_outside_is_no_rank(bench, shell, folder):
    program = uneven_ranks(bench, "mpich")
    output = shell(f"{RECORD} -o run -- sh -c 'mpiexec.mpich -n 2 {program}; exit'")
    check_imbalance(by_rank(Recorded(bench, folder / "run")), output)


def test_a_report_of_srun_from_outside_says_that_the_ranks_are_missing(bench, shell, folder):
    assert sorted(shell(f"{RECORD} --quiet -o run -- srun -N2 hostname").split()) == NODES
    report = Recorded(bench, folder / "run").output_of("report", "--by", "rank")
    assert "'srun' was recorded from outside" in report


def start_endless_job(shell, folder, profiler, prologue=""):
    """Returns its number, once each of its two ranks has used some CPU time."""
    (folder / "rank.sh").write_text(
        prologue + "\nfor ((i = 0; i < 100000; ++i)); do :; done; >ready.$SLURM_PROCID\n"
        "exec sleep 600\n")
    number = shell(f"sbatch --parsable -N2 -t 10 --wrap 'srun {profiler} bash rank.sh'").strip()
    wait_until(lambda: len(list(folder.glob("ready.*"))) == 2, "the ranks")
    return number


@pytest.mark.parametrize("profiler, ending, said", [
    (f"{RECORD} -o run", "scancel JOB", "CANCELLED"), (PRELOAD, "scancel JOB", "CANCELLED"),
    (f"{RECORD} -o run", "scontrol update JobId=JOB EndTime=now+2", "DUE TO TIME LIMIT")],
    ids=["cancelled", "cancelled-preloaded", "time-limit"])
def test_a_job_that_is_ended_leaves_whole_recordings(bench, slurm, shell, folder, profiler, ending,
                                                     said):
    number = start_endless_job(shell, folder, profiler)
    shell(ending.replace("JOB", number))
    slurm.drain()
    assert said in (folder / f"slurm-{number}.out").read_text()
    wait_until(lambda: len(list(folder.glob("*.callgrind"))) == 2, "the recorders")
    for stem in ["run.0", "run.1"]:
        assert Recorded(bench, folder / stem).report["run"]["finished"]
    assert [rank["work"] > 0 for rank in by_rank(merged(bench, folder))["ranks"]] == [True, True]


def test_a_rank_that_slurm_has_to_kill_is_kept_and_named(bench, slurm, shell, folder):
    number = start_endless_job(shell, folder, f"{RECORD} -o run",
                               "((SLURM_PROCID == 1)) && trap '' TERM")
    shell(f"scancel {number}")
    slurm.drain()
    document = by_rank(merged(bench, folder))
    assert [rank["work"] > 0 for rank in document["ranks"]] == [True, True]
    assert [note for note in document["notes"] if re.search(r"has no end.*\(In run\.1\.\)", note)]
