"""Each function gives the command that starts `program` in a userland, on one kind of kernel.
The folder `shared` is seen inside under the same path, and the program gets the command's input
and output."""
import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

from support import ROOT
from systems.userlands import inside, made_by

INIT = """#!/busybox sh
set -e
for module in {modules}; do /busybox insmod $module; done
share() {{ /busybox mount -t 9p -o trans=virtio,version=9p2000.L,msize=512000,$1 $2 $3; }}
/busybox mkdir /new
share ro,cache=loose root /new
/busybox mount -t proc proc /new/proc
/busybox mount -t sysfs sysfs /new/sys
/busybox mount -t devtmpfs devtmpfs /new/dev
/busybox mount -t tmpfs tmpfs /new/tmp
/busybox mkdir -p /new{shared}
share cache=mmap shared /new{shared}
exec </new/dev/ttyS1 >/new/dev/ttyS1
/busybox stty -echo
exec /busybox switch_root /new {program}
"""


def install_packages():
    made_by("install-packages", ROOT / "scripts/packages-systems-kernels.txt")


def this_kernel(userland, shared, program):
    # Not a chroot, in which the kernel lets no program make a user namespace.
    return [*inside(userland.folders, shared), program]


def gvisor(userland, shared, program):
    install_packages()
    bundle = shared / "gvisor"
    (bundle / "root").mkdir(parents=True)
    rights = ["CAP_DAC_OVERRIDE", "CAP_KILL", "CAP_SETGID", "CAP_SETUID"]  # among a container's
    (bundle / "config.json").write_text(json.dumps({
        "ociVersion": "1.0.0",
        "root": {"path": "root"},
        "process": {"args": [program], "cwd": "/", "user": {"uid": 0, "gid": 0},
                    "capabilities": dict.fromkeys(["bounding", "effective", "permitted"], rights)},
        "mounts": [
            {"destination": "/tmp", "type": "tmpfs", "source": "tmpfs"},
            {"destination": shared, "type": "bind", "source": shared},
            *({"destination": path, "type": "bind", "source": folder.resolve(), "options": ["ro"]}
              for path, folder in userland.folders.items())]}, default=str))
    return ["unshare", "--mount", "--pid", "--mount-proc", "--kill-child", "runsc",
            "--network=none", "--ignore-cgroups", f"--root={bundle}/state", "run",
            f"--bundle={bundle}", shared.name]


def with_dependencies(names, files):
    """The modules' files, in an order in which they can be loaded. The rest are built in."""
    ordered = []
    for file in (files[name] for name in names if name in files):
        needs = re.search(rb"depends=([^\0]*)", file.read_bytes())[1].decode().split(",")
        ordered += [*with_dependencies(needs, files), file]
    return list(dict.fromkeys(ordered))


def debians_kernel(userland, shared, program, options=""):
    """The one of that Debian, emulated."""
    install_packages()
    root = made_by("debian-root", userland.root.name, "linux-image-amd64", "tiny-initramfs")
    image = (root / "vmlinuz").resolve()
    files = (root / "lib/modules" / image.name.removeprefix("vmlinuz-")).rglob("*.ko")
    modules = with_dependencies(["virtio_pci", "9pnet_virtio", "9p"], {f.stem: f for f in files})

    initial = shared / "initramfs"
    initial.mkdir()
    for file in [Path("/bin/busybox"), *modules]:
        shutil.copy(file, initial)
    (initial / "init").write_text(INIT.format(
        modules=" ".join(module.name for module in modules), shared=shlex.quote(str(shared)),
        program=shlex.quote(str(program))))
    (initial / "init").chmod(0o755)
    subprocess.run("ls | cpio --quiet --create --format newc >../initrd", shell=True, cwd=initial,
                   check=True)
    # Emulated, a newer CPU's `rep stos` and any clock but the TSC are many times slower.
    return ["qemu-system-x86_64", "-nodefaults", "-no-reboot", "-display", "none", "-nic", "none",
            "-accel", "tcg", "-cpu", "Nehalem", "-smp", "2", "-m", "2G", "-kernel", image,
            "-initrd", shared / "initrd",
            "-append", f"console=ttyS0 quiet panic=-1 mitigations=off tsc=reliable {options}",
            "-serial", "file:/dev/stderr", "-serial", "stdio", "-virtfs",
            f"local,path={root},mount_tag=root,security_model=passthrough,readonly=on", "-virtfs",
            f"local,path={shared},mount_tag=shared,security_model=passthrough"]
