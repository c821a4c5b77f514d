"""The files of each system: its glibc, what the hazards use beside it, and a compiler for it."""
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable

from support import ROOT

SYSROOT = "x86_64-conda-linux-gnu/sysroot"
CONDA_PACKAGES = ["bash", "coreutils", "gperftools", "gxx_impl_linux-64=14", "libboost-devel",
                  "libjemalloc", "lld"]


@dataclass
class Userland:
    folders: dict  # from each path inside to the folder that is seen there
    env: dict = field(default_factory=dict)
    # From the words of a compilation for this host, to a command that compiles for this userland.
    compilation: Callable = None
    root: Path = None  # where it is a whole Debian


def made_by(script, *words):
    return Path(subprocess.check_output([ROOT / "scripts" / script, *words], text=True).strip())


def inside(folders, shared):
    """The start of a command that sees only those folders, and can write only to `shared`."""
    words = ["unshare", "--mount", "bwrap", "--die-with-parent", "--unshare-pid", "--cap-add",
             "ALL", "--proc", "/proc", "--dev", "/dev", "--ro-bind", "/sys", "/sys", "--perms",
             "1777", "--tmpfs", "/tmp", "--chdir", "/"]
    for path, folder in folders.items():
        words += ["--dir", Path(path).parent, "--ro-bind", folder, path]
    return [*words, "--dir", shared.parent, "--bind", shared, shared]


def debian_at(root):
    folders = {f"/{name}": root / name for name in ("bin", "etc", "lib", "lib64", "sbin", "usr")}
    return Userland(folders, root=root, compilation=lambda words, shared: [
        *inside({**folders, ROOT: ROOT}, shared), "--setenv", "PATH", "/usr/bin:/bin",
        "--unsetenv", "TMPDIR", *words])


def host():
    made_by("install-packages", ROOT / "scripts/packages-systems-hazards.txt")
    return debian_at(Path("/"))


def debian(suite):
    packages = (ROOT / "scripts/packages-systems-hazards.txt").read_text().split()
    return debian_at(made_by("debian-root", suite, *packages))


def glibc_alone(version):
    prefix = made_by("conda-prefix", f"only-glibc-{version}", f"sysroot_linux-64={version}")
    return Userland({"/lib64": prefix / SYSROOT / "lib64"})


def glibc(version):
    """As on a cluster, where a conda environment is first on the paths."""
    prefix = made_by("conda-prefix", f"glibc-{version}", f"sysroot_linux-64={version}",
                     *CONDA_PACKAGES)
    # The kernel that runs here is newer than the sysroot's headers.
    links = {"bin/sh": "bash", "include/linux": "/usr/include/linux",
             "include/asm-generic": "/usr/include/asm-generic",
             "include/asm": "/usr/include/x86_64-linux-gnu/asm"}
    for link, target in links.items():
        if not (prefix / link).is_symlink():
            (prefix / link).symlink_to(target)

    def compilation(words, _):
        fixed_address = ["-no-pie"] if "-pg" in words else []  # as an old gcrt1.o needs
        return [prefix / f"bin/x86_64-conda-linux-gnu-{words[0]}", f"-B{prefix}/bin", "-isystem",
                prefix / "include", f"-L{prefix}/lib", *words[1:], *fixed_address]

    folders = {"/lib64": prefix / SYSROOT / "lib64", "/bin": prefix / "bin", "/lib": prefix / "lib",
               prefix: prefix}
    return Userland(folders, {"LD_LIBRARY_PATH": prefix / "lib"}, compilation)
