"""The systems that scripts/test-systems knows by name."""
from dataclasses import dataclass
from functools import partial
from typing import Callable

from systems.kernels import debians_kernel, gvisor, this_kernel
from systems.userlands import debian, glibc, host


@dataclass(frozen=True)
class System:
    name: str
    userland: Callable
    kernel: Callable = this_kernel
    modes: tuple = ("default", "4kHz-switches", "preloaded")
    may_decline: bool = False  # callsift need not sample there, if it says why
    slowness: int = 1  # by which the main job is made smaller

    @property
    def is_emulated(self):
        return getattr(self.kernel, "func", None) is debians_kernel


def emulated(name, suite, options="", modes=("switches",)):
    return System(name, partial(debian, suite), partial(debians_kernel, options=options), modes,
                  slowness=10)


SYSTEMS = {system.name: system for system in [
    *(System(f"glibc-{version}", partial(glibc, version)) for version in ("2.17", "2.28", "2.34")),
    System("debian-11", partial(debian, "bullseye")),
    System("host", host),
    System("debian-13", partial(debian, "trixie")),
    System("debian-unstable", partial(debian, "sid")),
    System("gvisor", host, gvisor, may_decline=True),
    emulated("debian-11-kernel", "bullseye"),
    emulated("debian-12-kernel", "bookworm"),
    emulated("nohz-full", "bullseye", "nohz_full=1", modes=()),
]}
