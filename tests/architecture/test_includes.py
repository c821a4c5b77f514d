"""Dependencies point one way, as the tables of folders in docs/architecture.md have them."""
import re
from collections import Counter
from graphlib import TopologicalSorter

from support import ROOT

ROWS = re.findall(r"^\| `([\w/]+)/` \|[^|]*\|([^|]*)\|$",
                  (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
TOPS = sorted({folder.split("/")[0] for folder, _ in ROWS})
LIBRARY_HOMES = {"libunwind": ["unwinder"], "elfutils/": ["symbolizer"], "gelf.h": ["symbolizer"],
                 "boost/program_options": ["profiler/cli"], "utf8proc.h": ["model"],
                 "iostream": ["profiler/views", "profiler/cli"]}
MOST_FILES = 30


def folders_called(name):
    """The page gives a folder's last names only. With a slash, it means the layers inside too."""
    [folder] = [folder for folder, _ in ROWS if f"/{folder}".endswith("/" + name.rstrip("/"))]
    return [one for one, _ in ROWS
            if one == folder or (name.endswith("/") and one.startswith(folder + "/"))]


MAY_INCLUDE = {folder: [layer for name in re.findall(r"[\w/]+", names)
                        for layer in folders_called(name)] for folder, names in ROWS}


def layer_of(path):
    return max((layer for layer in MAY_INCLUDE if path.startswith(layer + "/")), key=len)


def sources():
    for top in TOPS:
        for path in (ROOT / top).rglob("*.[ch]pp"):
            yield str(path.relative_to(ROOT)), path.read_text()


def reachable(layer):
    return {layer}.union(*map(reachable, MAY_INCLUDE[layer]))


def test_includes_point_one_way():
    TopologicalSorter(MAY_INCLUDE).prepare()  # raises on a cycle
    includes = [(path, included) for path, text in sources()
                for included in re.findall(r'#include "(.*)"', text) if (ROOT / included).exists()]
    assert len(includes) > 1000
    assert [(path, included) for path, included in includes
            if layer_of(included) not in [layer_of(path), *MAY_INCLUDE[layer_of(path)]]] == []


def test_a_recording_can_be_made_without_the_agents_protocol():
    for layer in ["", "/sink", "/process", "/sources", "/sources/looks"]:
        assert "profiler/protocol" not in reachable("profiler/recorder" + layer)


def test_each_library_stays_in_its_layers():
    assert [(path, library) for path, text in sources() for library, homes in LIBRARY_HOMES.items()
            if f"#include <{library}" in text and layer_of(path) not in homes] == []


def test_no_folder_is_a_heap():
    files = Counter(str(path.parent.relative_to(ROOT)) for top in [*TOPS, "tests"]
                    for path in (ROOT / top).rglob("*") if path.is_file() and path.suffix != ".pyc")
    assert len(files) > 50
    assert {folder: count for folder, count in files.items() if count > MOST_FILES} == {}
