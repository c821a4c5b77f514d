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


SYSTEMS = {system.name: system for system in [
    *(System(f"glibc-{version}", partial(glibc, version)) for version in ("2.17", "2.28", "2.34")),
    System("debian-11", partial(debian, "bullseye")),
    System("host", host),
    System("debian-13", partial(debian, "trixie")),
    System("debian-unstable", partial(debian, "sid")),
    System("gvisor", host, gvisor, may_decline=True),
    System("debian-11-kernel", partial(debian, "bullseye"), debians_kernel, ("switches",)),
    System("debian-12-kernel", partial(debian, "bookworm"), debians_kernel, ("switches",)),
]}
