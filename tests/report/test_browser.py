"""The page as a reader uses it, in headless Chromium."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from report import samples

import falsum
from falsum.checking.result import CheckResult
from falsum.questions.shrinking.shrink import shrink
from falsum.report import analysis, page
from falsum.runs.analyses import load_answer
from falsum.runs.folder import RunFolder

sync_api = pytest.importorskip("playwright.sync_api")
FLAGS = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
LAPTOP, PHONE = 1280, 360


@pytest.fixture(scope="module")
def tab():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("chromium is not on PATH")
    with sync_api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=FLAGS.split())
        yield browser.new_page(offline=True)
        browser.close()


@pytest.fixture
def show(tab, tmp_path):
    """Opens a page. It may raise no error and ask for no other file."""
    path, problems = tmp_path / "report.html", []
    listeners = {
        "pageerror": lambda error: problems.append(error),
        "console": lambda message: problems.append(message.text),
        "request": lambda request: request.url == path.as_uri() or problems.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def opened(text, width=LAPTOP):
        path.write_text(text, encoding="utf-8")
        tab.set_viewport_size({"width": width, "height": 800})
        tab.goto(path.as_uri())
        return tab

    yield opened
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not problems


def marked(tab, chart):
    """Where a chart is marked, from 0 to 1000 across."""
    script = (
        "path => { const b = path.getBBox(); return path.getAttribute('d') ? [b.x, b.x + b.width] : null }"
    )
    return tab.locator(".chart .marks").nth(chart).evaluate(script)


def choose(tab, row, share):
    bar = tab.locator(".bar").nth(row)
    bar.click(position={"x": share * bar.bounding_box()["width"], "y": 5})


def causes(tab):
    name = "cell.closest('table').rows[0].cells[cell.cellIndex].innerText"
    script = f"cells => cells.map(cell => [{name}, +cell.parentNode.dataset.step])"
    return tab.locator("td.cause").evaluate_all(script)


def found():
    result = samples.jagged(samples.tank(), "always(level < 12)")
    return page.search_page(result, shrink(result), {"seed": 0}, "falsum replay runs/" + "x" * 90)


PAGES = {
    "violation": found,
    "nothing": lambda: page.search_page(
        falsum.falsify(samples.tank(), "always(level < 99)", "random", budget=9)
    ),
    "lasso": lambda: page.check_page(samples.starving()),
    "ctl": lambda: page.check_page(samples.stuck()),
    "trail": lambda: page.check_page(samples.trail()),
    "long names": lambda: page.trace_page(samples.hostile(), "x" * 200),
}


@pytest.mark.parametrize("kind", PAGES)
def test_the_verdict_comes_first_and_nothing_overflows(show, kind):
    tab = show(PAGES[kind]())
    for width in LAPTOP, PHONE:
        tab.set_viewport_size({"width": width, "height": 800})
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
        assert tab.locator(".badge").first.bounding_box()["y"] < 200
        assert tab.locator("h1").bounding_box()["y"] < 300


def test_a_regions_maps_and_table_fit_a_phone(show):
    stored = next(Path(__file__).parents[1].glob("runs/stored/region/*"))
    answer, exhibits = load_answer(RunFolder(stored))
    maps = {key: value for key, value in answer.items() if key not in ("influence", "calibration")}
    tab = show(analysis.answer_page(maps, exhibits, analysis.images(maps)), PHONE)
    assert tab.locator("img").evaluate("image => image.width / image.naturalWidth") > 0.85
    boxes = [cell.bounding_box() for cell in tab.locator(".extra td").all()]
    assert len(boxes) >= 6 and all(box["x"] + box["width"] <= PHONE for box in boxes)


def test_choosing_a_value_marks_its_causes(show):
    tab = show(page.trace_page(samples.drive()))
    speed, rpm = 0, 1
    assert (marked(tab, speed), marked(tab, rpm)) == ([400, 400], [0, 1000])
    choose(tab, 3, 0.45)  # always[0,5](speed < 35), just after the peak
    assert tab.locator(".chosen").inner_text().startswith("always[0,5](speed < 35) is true at 4.5 s")
    assert (marked(tab, speed), marked(tab, rpm)) == ([450, 950], None)
    tab.keyboard.press("ArrowLeft")
    assert "4.5 s (" not in tab.locator(".chosen").inner_text()
    tab.get_by_role("button").click()
    assert (marked(tab, speed), marked(tab, rpm)) == ([400, 400], [0, 1000])


def test_signals_and_timelines_share_the_axis_and_the_pointer_reads_values(show):
    tab = show(page.trace_page(samples.drive()), PHONE)
    boxes = [one.bounding_box() for one in tab.locator(".plot, .bar").all()]
    assert len({(box["x"], box["width"]) for box in boxes}) == 1
    tab.mouse.move(boxes[0]["x"] + 0.4 * boxes[0]["width"], boxes[0]["y"] + 20)
    assert tab.locator(".readout").all_inner_texts()[:2] == ["35.4 mph at 4 s", "2000 at 4 s"]


def test_the_table_of_a_lasso(show):
    tab = show(page.check_page(samples.starving()))
    assert tab.locator(".steps thead th").all_inner_texts() == ["step", "req", "ack", "tick", "spare"]
    assert tab.locator("tr.looping th").all_inner_texts() == ["2", "3"]
    assert tab.locator("tr[data-step='2'] .changed").all_inner_texts() == ["false", "2"]
    assert causes(tab) == [["req", 1], ["ack", 1], ["ack", 2], ["ack", 3]]
    choose(tab, 1, 0.1)  # the implication at step 0, where nothing is requested
    assert causes(tab) == [["req", 0]]
    assert "next(ack) := ack" in tab.locator(".origins").first.inner_text()


def test_a_trail_shows_each_statement_beside_what_it_changed(show):
    tab = show(page.check_page(samples.trail()))
    assert tab.locator("tr[data-step='2'] td").all_inner_texts() == [
        "1",
        "a:0",
        "line 7: count = (seen+1)",
        "0",
    ]
    assert causes(tab) == [["count", 3]]


def test_names_stay_text(show):
    explanation, name = samples.hostile(), samples.HOSTILE[0] + samples.HOSTILE[1]
    trace = samples.run(**{"process": samples.HOSTILE, "statement": samples.HOSTILE})
    trail = replace(
        samples.starving()[1], text=name, name=name, reason=name, formula=None, counterexample=trace
    )
    for text in (
        page.check_page(CheckResult(name, (trail,)), {name: name}, name),
        page.trace_page(explanation, name),
    ):
        tab = show(text)
        assert tab.locator("img").count() == 0 and name in tab.title()
        assert all(one in tab.inner_text("main") for one in samples.HOSTILE)
    choose(tab, 2, 0.5)
    tab.locator(".plot").first.hover()
    assert samples.HOSTILE[0] in tab.locator(".chosen").inner_text()
    assert tab.locator("img").count() == 0 and tab.evaluate("window.hit") is None


def test_a_result_displays_itself_in_a_notebook(show):
    result = samples.jagged(samples.tank(), "always(level < 12)")
    frame = show(f"<!DOCTYPE html><meta charset='utf-8'>{result._repr_html_()}").frame_locator("iframe")
    assert "level reached" in frame.locator("h1").inner_text()
    frame.locator(".bar").last.click()
    assert frame.locator(".chosen").is_visible()
