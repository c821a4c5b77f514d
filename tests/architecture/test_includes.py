"""Dependencies point one way, as docs/architecture.md draws them."""
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# A file belongs to the longest of these folders that holds it, and may include that folder's own.
MAY_INCLUDE = {
    "include": [],
    "formats": [],
    "symbolizer": [],
    "unwinder": [],
    "profiler/protocol": [],
    "profiler/agent/signal": ["profiler/protocol", "unwinder"],
    "profiler/agent": ["profiler/agent/signal", "profiler/protocol", "unwinder", "include"],
    "profiler/recorder": ["profiler/protocol", "unwinder", "symbolizer", "formats"],
    "profiler/analysis": ["formats"],
    "profiler/runs": ["profiler/protocol", "profiler/recorder", "profiler/analysis", "formats"],
    "profiler/cli": ["profiler/protocol", "profiler/recorder", "profiler/analysis",
                     "profiler/runs", "symbolizer", "formats"],
}
LIBRARY_HOMES = {"libunwind": "unwinder", "elfutils/": "symbolizer", "gelf.h": "symbolizer",
                 "boost/program_options": "profiler/cli", "iostream": "profiler/cli"}


def layer_of(path):
    return max((layer for layer in MAY_INCLUDE if path.startswith(layer + "/")), key=len)


def sources():
    for top in ["formats", "symbolizer", "unwinder", "profiler"]:
        for path in (ROOT / top).rglob("*.[ch]pp"):
            yield str(path.relative_to(ROOT)), path.read_text()


def test_includes_point_one_way():
    includes = [(path, included) for path, text in sources()
                for included in re.findall(r'#include "(.*)"', text) if (ROOT / included).exists()]
    assert len(includes) > 300
    assert [(path, included) for path, included in includes
            if layer_of(included) not in [layer_of(path), *MAY_INCLUDE[layer_of(path)]]] == []


def test_each_library_stays_in_its_layer():
    assert [(path, library) for path, text in sources() for library, home in LIBRARY_HOMES.items()
            if f"#include <{library}" in text and layer_of(path) != home] == []
