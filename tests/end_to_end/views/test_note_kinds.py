"""JSON gives each note's kind beside its sentence, whoever wrote the note."""
import json
import signal

from support.reading import MS, stack
from support.synthetic_recording import Sample, write_recording

SAMPLES = [Sample(stack("main"), 4 * MS)]


def kinds(document):
    assert len(document["note_kinds"]) == len(document["notes"])
    return {note["kind"]: note for note in document["note_kinds"]}


def test_a_recorded_note_keeps_its_figures_through_merge_and_symbolize(reader):
    reader.run("record", "-o", "r", "--", "sh", "-c", "kill -BUS $$", status=128 + signal.SIGBUS)
    reader.run("symbolize", "r.callsift")
    reader.run("merge", "r.callsift", "-o", "m")
    document = reader.json("report", "m.callsift")
    assert "The program was killed by SIGBUS (Bus error)." in document["notes"]
    killed = kinds(document)["program_killed"]
    assert (killed["figures"], killed["details"]) == ([signal.SIGBUS], ["SIGBUS (Bus error)"])


def test_a_note_made_while_reading_has_its_subject(reader, tmp_path):
    write_recording(tmp_path / "r", SAMPLES)
    note = kinds(reader.json("report", "r", "--focus", "mian"))["nothing_focused"]
    assert (note["subject"], note["more"][0]["kind"]) == ("mian", "near_names")


def test_an_old_recording_keeps_its_sentences(reader, tmp_path):
    notes = ["Too few samples (3), {in} other words.", "Something else."]
    write_recording(tmp_path / "r", SAMPLES, notes=[note.encode() for note in notes])
    document = reader.json("report", "r")
    assert (document["notes"], list(kinds(document))) == (notes, ["few_samples", "other"])


def test_repeated_runs_have_kinds_too(reader):
    document = json.loads(reader.run("stat", "--json", "--runs=2", "true").stdout)
    assert kinds(document)["few_runs"]["figures"] == [2, 6]
