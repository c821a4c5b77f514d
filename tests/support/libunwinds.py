"""The versions of libunwind that callsift is tried with, which scripts/test-tools installs."""
import shutil
from pathlib import Path

from support.commands import output_of, tool

NAME = "libunwind-x86_64.so.8"
VERSIONS = ["1.6", "1.7", "1.8"]


def built_with():
    return Path(output_of("pkg-config", "--variable=libdir", "libunwind-generic").strip()) / NAME


def of_version(build, version):
    return tool(build, f"libunwind-{version}/lib/{NAME}")


def install_with(build, prefix, libunwind):
    """Lays the build out as the archive does, with this file as its libunwind."""
    for source, target in [(build / "callsift", "bin/callsift"),
                           (build / "libcallsift.so", "lib/libcallsift.so"),
                           (libunwind, f"lib/callsift/{NAME}")]:
        (prefix / target).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, prefix / target)
    return prefix
