"""Debian's Slurm on the hosts of cluster_hosts: a controller, and two nodes."""
import os

from systems.cluster_hosts import LOGIN, NODES, wait_until

# Nothing here uses control groups, which the hosts would share with the machine.
CONFIGURATION = """
ClusterName=test
SlurmctldHost={login}
SlurmUser=root
StateSaveLocation=/run/slurmctld
SlurmdSpoolDir=/run/slurmd
TmpFS=/dev/shm
MailProg=/bin/true
SlurmctldLogFile={folder}/controller.log
SlurmdLogFile={folder}/%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
MessageTimeout=60
KillWait=10
NodeName={nodes} CPUs=2
PartitionName=all Nodes=ALL Default=YES
"""


class Slurm:
    """Its daemons end with their hosts."""

    def __init__(self, hosts, folder):
        self.login = hosts[LOGIN]
        configuration, key = folder / "slurm.conf", folder / "munge.key"
        configuration.write_text(
            CONFIGURATION.format(login=LOGIN, nodes=",".join(NODES), folder=folder))
        # slurmd insists on a plugin. This one, unlike the other, does nothing until it is used.
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        key.touch(0o600)
        key.write_bytes(os.urandom(128))
        self.environment = {"SLURM_CONF": str(configuration)}
        for host in hosts.values():
            host.run("mkdir", "/run/munge", root=True)
            host.run("cp", key, "/run/munge/key", root=True)
            host.run("munged", "--key-file=/run/munge/key", "--log-file=/run/munge/log",
                     "--seed-file=/run/munge/seed", root=True)
            host.run("slurmctld" if host is self.login else "slurmd", root=True,
                     env=self.environment)
        wait_until(lambda: self.run("sinfo -h -o '%D %t'") == f"{len(NODES)} idle\n", "the nodes")

    def run(self, script, folder="/", **variables):
        """Runs a user's shell commands on the login host, and returns what they printed."""
        return self.login.run("sh", "-ec", script, folder=folder,
                              env={**self.environment, **variables})

    def drain(self):
        wait_until(lambda: self.run("squeue -h") == "", "the jobs to end")
