"""The pages of a comparison and of a speed-up curve, in headless Chromium."""
import re
import subprocess

import pytest

from support.browser import Page, chromium
from support.gate_runs import record
from support.known_split import MS
from support.synthetic_recording import Function, Sample, write_recording


@pytest.fixture(scope="module")
def driver():
    with chromium() as started:
        yield started


@pytest.fixture
def show(build, driver, tmp_path):
    def write_and_open(*words):
        path = tmp_path / "r.html"
        path.write_bytes(subprocess.check_output([build / "tests/unit/formats/write_page", *words]))
        page = Page(driver, path)
        assert page.errors() == []
        return page
    return write_and_open


@pytest.fixture
def runs(tmp_path):
    """After, then two runs before, from another build."""
    def run(name, module, **costs):
        return write_recording(tmp_path / name, [
            Sample([(Function(b"main", module=module),), (Function(f.encode(), module=module),)],
                   cost * MS) for f, cost in costs.items()])
    return [run("after", b"/new/app", slow=600, same=200),
            run("before1", b"/old/app", slow=90, same=200, gone=100),
            run("before2", b"/old/app", slow=110, same=200, gone=100)]


def test_a_comparison_averages_runs_and_colours_only_significant_growth(show, runs):
    page = show("costs", "slow", *runs)
    assert [row[:5] for row in page.cells("#functions tbody tr")[:2]] == [
        ["+500.0 ms", "+500.0 ms", "100.0 ms", "", "slow"],
        ["−100.0 ms", "−100.0 ms", "100.0 ms", "", "gone"]]
    assert page.text("#facts").endswith("Change +400.0 ms (+100.0%)")
    red, _, blue, _ = page.colour_at(0.3, 2)
    assert red > blue + 50
    red, _, blue, _ = page.colour_at(0.3, 1)
    assert red == blue


def test_diffs_page_has_the_intervals_and_verdicts_of_its_text(reader, driver):
    text = reader.text("diff", record(reader, "a", {"main slow": 100, "main gone": 100}),
                       record(reader, "b", {"main slow": 600}), "-o", "d.html")
    page = Page(driver, reader.folder / "d.html")
    assert page.errors() == []
    assert [row[3:5] for row in page.cells("#functions tbody tr")[:2]] == [
        ["slower", "slow"], ["not slower", "gone"]]
    line, = [line for line in text.splitlines() if "slow" in line.split() and ".." in line]
    assert re.findall(r"\S+\.\.\S+%", line) == re.findall(r"\S+\.\.\S+%", page.text("#detail"))


@pytest.mark.parametrize("width", [700, 1000, 1300])
def test_the_names_have_room_in_any_window(show, driver, runs, width):
    driver.set_window_size(width, 1200)
    assert show("costs", "slow", *runs).find("#functions td.name").size["width"] > 120


def test_the_widths_before_show_what_is_gone(show, runs):
    page = show("costs", "gone", *runs)
    page.press("Before")
    across, = [x for x in (0.6, 0.9) if page.frame_at(x, 2).startswith("gone")]
    red, _, blue, _ = page.colour_at(across, 2)
    assert blue > red + 50


def test_a_normalized_comparison_is_of_shares(show, runs):
    rows = show("shares", "slow", *runs).cells("#functions tbody tr")
    assert ["−25.0%", "−25.0%", "50.0%", "", "same"] in [row[:5] for row in rows]


def test_a_speed_up_is_plotted_to_scale_beside_the_ideal(show):
    page = show("speed-up")
    xs, ys = zip(*(map(float, point.split(","))
                   for point in page.find(".curve").get_attribute("points").split()))
    ideal_end = float(page.find(".ideal").get_attribute("y2"))
    assert (xs[2] - xs[0]) / (xs[1] - xs[0]) == pytest.approx((4 - 1) / (2 - 1))
    assert [(y - ys[0]) / (ideal_end - ys[0]) * 3 + 1 for y in ys] == pytest.approx([1, 1.8, 3])
    assert page.text("#facts") == "Speed-up on 4 threads 3.00× Efficiency on 4 threads 75.0%"
    assert page.cells(".plain tbody tr") == [["1.20 s", "<b>dot</b>"], ["4.0 ms", r"line\x0abreak"]]
    assert page.text("#title") == r"solver </script>\xff"
