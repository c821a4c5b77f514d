"""What knows the processor is under an x86_64/ folder, so that a port knows where to look."""
import re

from support import ROOT

# Not include/, whose one header must stand alone.
TOPS = ["formats", "model", "profiler", "symbolizer", "unwinder"]
KNOWS_X86 = re.compile(r"""
    \b(?:asm|__asm__) (?:\s+\w+)* \s*\( (?!"\w*"\)|\#name\)|"\.symver)  # not empty, nor a symbol
  | \bregister\b.*\basm\b
  | <(?:\w*intrin\.h|cpuid\.h|asm/prctl\.h|sys/(?:user|reg)\.h)>
  | \b(?:__builtin_ia32_\w+|_mm\d*_\w+|__rdtscp?|__get_cpuid\w*|__cpuid\w*)
  | \b(?:Zydis\w*|ZYDIS_\w+|gregs|\w+_X86_64\w*)
  | \bREG_(?:R[A-Z]{2}|R\d+|EFL|CSGSFS|ERR|TRAPNO|CR2)\b
""", re.VERBOSE)


def first_sign_of_x86(path):
    code = re.sub(r"//.*", "", path.read_text())
    return (found := KNOWS_X86.search(code)) and found[0]


def test_only_x86_64_folders_know_the_processor():
    signs = {str(path.relative_to(ROOT)): sign for top in TOPS
             for path in (ROOT / top).rglob("*.[ch]pp") if (sign := first_sign_of_x86(path))}
    assert "unwinder/x86_64/system_call.hpp" in signs
    outside = [f"{path}: {sign}" for path, sign in sorted(signs.items()) if "/x86_64/" not in path]
    assert not outside, "\n".join(outside)
