"""Builds tests/programs/go with Debian's Go and with others, linked in each way."""
import os
import re
from collections import Counter

from support import PROGRAMS, ROOT
from support.commands import output_of, tool

SOURCE = PROGRAMS / "go/split.go"
# Whether it has C, and its flags.
LINKINGS = {
    "static": (False, ["-ldflags=-s"]),
    "unstripped": (False, []),
    "pie": (False, ["-buildmode=pie", "-ldflags=-s"]),
    "external": (False, ["-ldflags=-linkmode=external"]),  # needs libc, and does not use it
    "cgo": (True, ["-buildmode=pie", "-ldflags=-linkmode=external -extldflags=-Wl,-x"]),
}


def go_program(bench, build, release, linking):
    program = bench.folder / f"go-{release}-{linking}"
    if not program.exists():
        has_c, flags = LINKINGS[linking]
        go = "go" if release == "debian" else tool(build, f"go-{release}") / "bin/go"
        output_of(go, "build", *flags, "-o", program, "." if has_c else SOURCE, cwd=SOURCE.parent,
                  env={"CGO_ENABLED": int(has_c), "CC": "gcc", "GOCACHE": build / "go-cache",
                       "GOFLAGS": "" if release in ("1.15", "1.17") else "-buildvcs=false"})
    return program


def line_of(remark):
    lines = SOURCE.read_text().splitlines()
    return 1 + next(index for index, line in enumerate(lines) if line.endswith(remark))


def traces(profile):
    """Samples' time for each stack of (function, line) in a pprof file, from the root down."""
    text = output_of("go", "tool", "pprof", "-traces", "-lines", "-unit=us", "-symbolize=none",
                     profile, inherit=False,
                     env={"PATH": os.environ["PATH"], "HOME": profile.parent})
    found = Counter()
    for trace in text.split("-----------+")[1:]:
        if cost := re.search(r"^ *([\d.]+)us ", trace, re.M):
            frames = re.findall(r"   (\S+) \S+?:(\d+)(?: \(inline\))?$", trace, re.M)
            found[tuple((name, int(line)) for name, line in reversed(frames))] += float(cost[1])
    return found


def hugo_site(folder, copies):
    """Our own manual, with code to highlight, so many times over."""
    (folder / "layouts/_default").mkdir(parents=True)
    (folder / "content").mkdir()
    (folder / "config.toml").write_text('title = "manual"\n')
    (folder / "layouts/_default/single.html").write_text("{{ .Title }} {{ .Content }}")
    for page in (ROOT / "docs").glob("*.md"):
        for copy in range(copies):
            (folder / f"content/{copy}-{page.name}").write_text(
                f"---\ntitle: p\n---\n{page.read_text()}\n```go\n{SOURCE.read_text()}```\n")
    return ["hugo", "--quiet", "--renderToMemory", "--noBuildLock", "--source", folder]
