"""The kernel's functions are marked as such everywhere, and never taken for the program's."""
import gzip
import json

import pytest

from support.callgrind_annotate import annotate
from support.reading import MS, stack
from support.synthetic_recording import Function, Sample, chunk, kernel_stack, write_recording

CALL = stack("main vfs_read read@libc.so.6")  # the program has a `vfs_read` too


def samples(in_ext4=4):
    return [Sample(CALL[:2], MS),
            Sample(CALL + kernel_stack("vfs_read"), 2 * MS, in_kernel=True),
            Sample(CALL + kernel_stack("vfs_read ext4_read@ext4 _raw_spin_lock"), in_ext4 * MS,
                   in_kernel=True)]


COSTS = {"main": (0, 7000), "vfs_read": (1000, 7000), "read": (0, 6000),
         "vfs_read_[k]": (2000, 6000), "ext4_read_[k]": (0, 4000),
         "_raw_spin_lock_[k]": (4000, 4000)}


@pytest.fixture(autouse=True)
def recording(tmp_path):
    return write_recording(tmp_path / "r", samples())


@pytest.mark.parametrize("view", ["--by=function", "--by=line", "--by=rank", "--top-down",
                                  "--bottom-up", "--function=read"])
@pytest.mark.parametrize("form", [[], ["--json"]])
def test_each_view_marks_them(reader, view, form):
    assert "vfs_read_[k]" in reader.text("report", "r", view, *form)


def test_they_have_modules_of_their_own(reader):
    assert reader.costs("r") == COSTS
    assert "[kernel:ext4]" in reader.text("report", "r", "--by=module")
    files = reader.json("report", "r", "--by=file")["files"]
    assert {row["name"]: row["self"] for row in files} == {"[kernel]": 6000, "/src/app.c": 1000,
                                                           "/src/lib.c": 0}


def test_a_plain_name_selects_them(reader):
    def whole(*flags):
        return reader.json("report", "r", *flags)["total"]

    assert whole("--focus=^ext4_read$") == whole("--focus=ext4_read_[k]") == 4000
    assert whole("--focus=^vfs_read$") == 7000
    assert whole("--focus=vfs_read_[k]") == 6000
    assert whole("--focus=^vfs_read_") == 0
    found = reader.json("report", "r", "--function=vfs_read")["functions"]
    assert [one["name"] for one in found] == ["vfs_read", "vfs_read_[k]"]
    assert "'ext4_read_[k]'" in reader.refusal("report", "r", "--function=ext4_raed")


def test_they_can_be_hidden_or_collapsed(reader, tmp_path):
    assert reader.folded("r", r"--hide=_\[k\]$") == {"main;vfs_read": 1000,
                                                     "main;vfs_read;read": 6000}
    write_recording(tmp_path / "s", [
        Sample(stack("fread@libc.so.6 read@libc.so.6") + kernel_stack("entry vfs_read"), MS)])
    assert reader.folded("s", "--collapse=[kernel]") == {"fread;read;entry_[k]": 1000}


def test_a_label_is_hidden_by_its_whole_name(reader, tmp_path):
    label = Function(b"[in the kernel]")
    write_recording(tmp_path / "s", [Sample(stack("main"), MS), Sample([(label,)], MS)])
    assert reader.folded("s", "--hide=[in the kernel]") == {"main": 1000, "[hidden]": 1000}


def test_annotate_says_why_there_is_nothing_to_list(reader):
    (listing,) = reader.json("annotate", "r", "ext4_read", "--asm")["functions"]
    assert [note["kind"] for note in listing["note_kinds"]] == ["kernel_code"]
    assert (listing["name"], listing["lines"], listing["instructions"]) == ("ext4_read_[k]", [], [])


def test_each_export_marks_them(reader, tmp_path):
    for name in "r.folded", "r.callgrind", "r.pprof", "r.html":
        reader.run("export", "r", "-o", name)
    assert reader.costs("r.folded") == reader.costs("r.callgrind") == COSTS
    assert dict(annotate(tmp_path / "r.callgrind", "CpuUs")[1])["vfs_read_[k]"] == 2000
    assert b"vfs_read_[k]" in gzip.decompress((tmp_path / "r.pprof").read_bytes())
    assert '"vfs_read_[k]"' in (tmp_path / "r.html").read_text()


def test_the_firefox_profile_has_every_one_in_the_kernels_category(reader):
    document = json.loads(reader.text("export", "r", "--format=firefox"))
    (thread,) = document["threads"]
    names = [thread["stringArray"][name] for name in thread["funcTable"]["name"]]
    frames = thread["frameTable"]
    assert {(names[function], document["meta"]["categories"][category]["name"])
            for function, category in zip(frames["func"], frames["category"])} == {
        (name, "Kernel" if name.endswith("_[k]") else "User") for name in COSTS}


def test_recordings_with_other_offsets_are_merged_and_compared_by_name(reader, tmp_path):
    write_recording(tmp_path / "s", samples(in_ext4=40)[::-1])
    reader.run("merge", "r", "s", "-o", "m")
    assert reader.costs("m.callsift")["vfs_read_[k]"] == (4000, 48_000)
    rows = {row["name"]: row for row in reader.json("diff", "r", "s")["functions"]}
    assert rows["_raw_spin_lock_[k]"]["self"]["change"] == 36_000
    assert [rows[name]["self"]["after"] for name in ("vfs_read", "vfs_read_[k]")] == [1000, 2000]


def test_a_diff_of_folded_stacks_keeps_the_mark_of_a_clone(reader, tmp_path):
    (tmp_path / "a").write_text("get;get.isra.0_[k] 5\n")
    (tmp_path / "b").write_text("get;get_[k] 9\n")
    assert {row["name"] for row in reader.json("diff", "a", "b")["functions"]} == {"get", "get_[k]"}


def test_names_outlast_a_killed_recorder_symbolize_and_merge(reader, tmp_path):
    path = write_recording(tmp_path / "k", [Sample(kernel_stack("f g"), MS, in_kernel=True)],
                           address=0x210)
    with path.open("ab") as out:
        out.write(chunk(24, [[0, 0x200, 0x100, b"vfs_read_[k]", b"", 1, 0]]))
    assert reader.folded("k") == {"vfs_read_[k];[unknown]_[k]": 1000}
    reader.run("symbolize", "k")
    assert [note["kind"] for note in reader.json("report", "k")["note_kinds"]] == ["no_end"]
    reader.run("merge", "k", "-o", "m")
    reader.run("symbolize", "m.callsift")
    assert reader.folded("m.callsift") == {"vfs_read_[k];[unknown]_[k]": 1000}
