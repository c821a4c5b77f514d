"""Compiles a test program."""
from pathlib import Path

from support import PROGRAMS
from support.commands import run


def compile_to(output, command, execute=run, **options):
    """`command` has the compiler, its flags and the sources. `execute` may run it elsewhere."""
    output.parent.mkdir(exist_ok=True)
    execute([*command, "-o", output], status=0, **options)
    return output


def compiled(folder, source, flags="-O2 -g", compiler="gcc"):
    """One of the programs that `stat`, `scale` and `overhead` run, with just these flags."""
    return compile_to(folder / Path(source).stem,
                      [compiler, *flags.split(), PROGRAMS / "runs" / source])
