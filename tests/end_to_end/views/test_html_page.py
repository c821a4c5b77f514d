"""The HTML page, used in headless Chromium as a person uses it. known_split.py has the costs."""
import pytest
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait

from support.browser import Page, chromium
from support.commands import document, export
from support.known_split import MS, NOTE, write_known_split
from support.synthetic_recording import (BLOCKED, RUNNABLE, Function, Sample, awkward_samples,
                                         random_recursive_samples, write_recording)


@pytest.fixture(scope="module")
def driver():
    with chromium() as started:
        yield started


@pytest.fixture
def show(build, driver):
    pages = []

    def open_export(recording, *flags):
        pages.append(Page(driver, export(build, recording, "r.html", *flags)))
        return pages[-1]
    yield open_export
    assert pages[-1].errors() == []


@pytest.fixture
def page(show, tmp_path):
    return show(write_known_split(tmp_path / "r.callsift"))


def table(page):
    """Each function's self and total, without their shares."""
    return {name: (own.rsplit(" ", 1)[0], total.rsplit(" ", 1)[0])
            for own, total, name, *_ in page.cells("#functions tbody tr")}


def test_the_page_opens_on_the_known_split(page):
    assert page.cells("#functions tbody tr")[:2] == [
        ["400.0 ms 66.7%", "400.0 ms 66.7%", "dot", "vector.h:10", "app"],
        ["200.0 ms 33.3%", "500.0 ms 83.3%", "solve(Grid&)", "app.c:10", "app"]]
    assert page.frame_at(0.82, 2) == (
        "solve(Grid&) /src/app.c:10 · app Total 500.0 ms (83.3%) Self 200.0 ms (33.3%)")
    assert page.frame_at(0.85, 2).startswith("dot")
    assert page.text("#facts").startswith("CPU time 600.0 ms Samples 150 Duration 1.00 s")
    assert page.text("#notes") == NOTE


def test_a_click_zooms_and_reset_and_escape_undo_it(page):
    for undo in lambda: page.press("Reset"), lambda: page.find("body").send_keys(Keys.ESCAPE):
        page.click_frame(0.9, 1)
        assert page.text("#zoom") == "Zoomed to 100.0 ms (16.7%): run"
        assert page.frame_at(0.1, 2).startswith("dot")
        assert page.text("#detail h2") == "run"
        undo()
        assert page.frame_at(0.1, 2).startswith("solve")


@pytest.mark.parametrize("query, matched, names", [
    ("DOT", "400.0 ms (66.7%)", {"dot"}),
    ("^(dot|solve.*)$", "600.0 ms (100.0%)", {"dot", "solve(Grid&)"}),
    ("solve(Gr", "500.0 ms (83.3%)", {"solve(Grid&)"}),
    ("absent", "0 (0.0%)", set())])
def test_search_takes_text_or_a_pattern_and_counts_a_stack_once(page, query, matched, names):
    page.find("#search").send_keys(query)
    assert page.text("#matched") == f"Matched {matched}"
    assert set(table(page)) == names


def test_search_lights_its_frames_and_fades_the_rest(page):
    dot, main = page.colour_at(0.2, 3), page.colour_at(0.2, 1)
    page.find("body").send_keys("/")
    page.driver.switch_to.active_element.send_keys("dot")
    assert page.colour_at(0.2, 3) != dot and page.colour_at(0.2, 3)[3] == 255
    assert page.colour_at(0.2, 1)[3] < main[3]


def test_inverting_puts_self_costs_on_top_and_their_callers_below(page):
    page.press("Inverted")
    assert page.frame_at(0.6, 1) == "dot /src/vector.h:10 · app Total 400.0 ms (66.7%)"
    assert page.frame_at(0.4, 2) == "solve(Grid&) /src/app.c:10 · app Total 300.0 ms (50.0%)"
    assert page.frame_at(0.6, 2) == "run /src/app.c:10 · app Total 100.0 ms (16.7%)"
    assert page.frame_at(0.6, 3) == ""


@pytest.mark.parametrize("label, function, cost", [
    ("Blocked", "wait", "1.00 s"), ("Runnable", "dot", "400.0 ms"), ("Wall", "dot", "800.0 ms"),
    ("Context switches", "wait", "7")])
def test_the_metric_switches(page, label, function, cost):
    page.press(label)
    assert table(page)[function] == (cost, cost)


def test_a_selected_range_filters_the_graph_and_the_table(page):
    page.select_range(0.55, 0.25)
    assert page.text("#range") == "Showing 250.0 ms to 550.0 ms"
    assert table(page) == {"dot": ("100.0 ms", "100.0 ms"), "main": ("0", "250.0 ms"),
                           "solve(Grid&)": ("200.0 ms", "250.0 ms"), "run": ("0", "50.0 ms")}
    assert "Total 50.0 ms (16.7%)" in page.frame_at(0.1, 3)
    page.press("Blocked")
    assert table(page)["wait"] == ("300.0 ms", "300.0 ms")
    page.press("Clear")
    assert table(page)["wait"] == ("1.00 s", "1.00 s")


def test_a_click_on_a_threads_name_leaves_the_others_out(page):
    page.press("worker")
    assert table(page) == {"dot": ("100.0 ms", "100.0 ms"), "run": ("0", "100.0 ms")}


def states_shown(page, lane, places):
    """What the legend calls the colours halfway up a lane."""
    return page.driver.execute_script("""
        const lane = document.querySelectorAll('#tracks canvas')[arguments[0]];
        const colourAt = x => lane.getContext('2d').getImageData(x * lane.width, 9, 1, 1).data;
        const legend = new Map([...document.querySelectorAll('#states .swatch')].map(
            swatch => [getComputedStyle(swatch).backgroundColor, swatch.parentNode.textContent]));
        return arguments[1].map(x => legend.get(`rgb(${colourAt(x).slice(0, 3).join(', ')})`));
    """, lane, places)


def test_a_lane_shows_each_state_when_it_held(page):
    assert states_shown(page, 1, [0.3, 0.55, 0.8]) == ["Blocked", "Running", "Runnable"]


def test_time_that_no_sample_placed_is_drawn_in_the_gaps(show, tmp_path):
    samples = [Sample([(Function(b"f"),)], 800 * MS, BLOCKED, time=800 * MS),
               Sample([(Function(b"[unplaced]"),)], 200 * MS, RUNNABLE, time=1000 * MS, count=0)]
    page = show(write_recording(tmp_path / "r.callsift", samples, switches=True))
    assert states_shown(page, 0, [0.4, 0.9]) == ["Blocked", "Runnable"]


def test_the_timeline_of_a_part_of_the_run_spans_that_part(show, tmp_path):
    page = show(write_known_split(tmp_path / "r.callsift"), "--from", "400ms", "--to", "800ms")
    assert states_shown(page, 1, [0.2, 0.3, 0.6]) == ["Blocked", "Running", "Runnable"]
    page.select_range(0.25, 0.5)
    assert page.text("#range") == "Showing 500.0 ms to 600.0 ms"


def test_a_callgrind_file_has_its_own_unit_and_no_timeline(show, tmp_path):
    (tmp_path / "in").write_bytes(b"events: I\xffr\nfn=main\ncfn=f\ncalls=1 1\n1 3000\n"
                                  b"fn=f\n1 3000\n")
    page = show(tmp_path / "in")
    assert table(page) == {"f": ("3,000", "3,000")}
    assert page.text("#facts") == r"I\xffr 3,000"
    assert "no stacks" in page.text("#notes")
    assert not page.find("#timeline-card").is_displayed()


def test_headings_sort_the_table(page):
    page.press("Function")
    assert list(table(page)) == ["dot", "main", "run", "solve(Grid&)"]
    page.press("Function")
    assert list(table(page)) == ["solve(Grid&)", "run", "main", "dot"]
    page.press("Total")
    assert list(table(page))[2:] == ["dot", "run"]


def test_callers_and_callees_lead_to_each_other(page):
    assert page.cells("#callers button") == [["solve(Grid&)", "300.0 ms 75.0%"],
                                             ["run", "100.0 ms 25.0%"]]
    page.press("solve(Grid&)")
    assert page.cells("#callers button") == [["main", "500.0 ms 100.0%"]]
    assert page.cells("#callees button") == [["dot", "300.0 ms 60.0%"]]
    page.find("#functions tbody tr").click()
    assert page.text("#detail h2") == "dot"


def test_the_graph_follows_the_colour_scheme(page):
    light = sum(page.colour_at(0.2, 1)[:3])
    page.use_scheme("dark")
    WebDriverWait(page.driver, 60).until(lambda _: sum(page.colour_at(0.2, 1)[:3]) < 0.7 * light)


@pytest.mark.parametrize("seed", range(2))
def test_recursive_costs_equal_the_reports_to_the_microsecond(build, show, tmp_path, seed):
    samples = [s._replace(weight=s.weight % 15_000, time=MS * (n + 1))
               for n, s in enumerate(random_recursive_samples(seed))]
    recording = write_recording(tmp_path / "r.callsift", samples)
    report = document(build, "report", recording)
    assert table(show(recording)) == {row["name"]: (f"{row['self']} µs", f"{row['total']} µs")
                                      for row in report["functions"]}


def test_awkward_names_stay_text(show, tmp_path):
    hostile = b"</script><img src=x>\x1b\xff"
    page = show(write_recording(tmp_path / "r", awkward_samples(), name=hostile, notes=[hostile]))
    assert {"</script><img src=x>", "<!--<script>", "a;b", r"line\x0abreak\x0d", r"\x1b[31mred",
            r"bad\xff\xc3", "größe 計算"} <= set(table(page))
    for place in "#title", "#notes", "#lane-names":
        assert r"</script><img src=x>\x1b\xff" in page.text(place)


def test_the_bottom_of_a_stack_of_twenty_thousand_frames_can_be_reached(show, tmp_path):
    stack = [(Function(b"recurse"),)] * 20_000 + [(Function(b"bottom"),)]
    page = show(write_recording(tmp_path / "r.callsift", [Sample(stack, 4 * MS)]))
    last_row = page.driver.execute_async_script("""
        const scroller = document.getElementById('flame-scroller');
        for (let top = -1; top !== scroller.scrollTop;) {
          top = scroller.scrollTop;
          scroller.scrollTop = scroller.scrollHeight;
          await new Promise(requestAnimationFrame);
        }
        arguments[0](scroller.clientHeight / 20 - 1);""")
    assert page.frame_at(0.5, last_row).startswith("bottom")


def test_a_long_name_is_shortened_in_the_table_and_whole_in_the_detail(show, tmp_path):
    name = "std::vector<double, std::allocator<double> >::operator[](unsigned long) const"
    page = show(write_recording(tmp_path / "r", [Sample([(Function(name.encode()),)], MS)]))
    assert list(table(page)) == ["std::vector::operator[]"]
    assert page.text("#detail h2") == name


def test_more_threads_than_lanes_share_the_last(show, tmp_path):
    samples = [Sample([(Function(b"f"),)], MS * (n + 1), thread=n, time=500 * MS)
               for n in range(100)]
    page = show(write_recording(tmp_path / "r.callsift", samples, workers=[b"w"] * 99))
    page.press("37 other threads")
    assert table(page)["f"][0] == f"{sum(range(1, 38))}.0 ms"


def test_a_recording_without_samples_says_so(show, tmp_path):
    page = show(write_recording(tmp_path / "r.callsift", []))
    assert page.text("#zoom") == "Nothing was recorded here."
