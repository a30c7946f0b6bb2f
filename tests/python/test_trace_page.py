"""The trace page, driven in Chromium as a user would."""

from pathlib import Path

import pytest
from browser_support import TracePage, chromium
from trace_support import BOUND_BY, DEADLOCK, marked_line, trace, view

import flash_attention
import matmul

SINGLE, DOUBLE = BOUND_BY["no_double_buffer"], BOUND_BY["MTE2"]


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def show(browser):
    pages = []

    def opened(*traces, scheme="light"):
        view(*(traces or ["trace.h5"]), "-o", "page.html")
        pages.append(TracePage(browser, "page.html", scheme))
        return pages[-1]

    yield opened
    for shown in pages:
        shown.page.close()
        assert shown.faults == []


def chosen_line(shown):
    return int(shown.text(".line.chosen .number").lstrip("⚠"))


def test_it_opens_on_the_bound_and_its_line(show):
    report = trace(SINGLE)
    shown = show()
    assert shown.text("#title") == "single"
    assert f"{report['cycles']:,} cycles" in shown.text("#facts")
    assert "missing double buffer" in shown.text("#summary li:first-child")
    assert chosen_line(shown) == marked_line(SINGLE)
    assert shown.pixels_of("MTE2") > 1000 and shown.pixels_of("V") > 1000
    assert shown.pixels_of("M") == 0


def test_keys_and_mouse_zoom_and_pan(show):
    trace(SINGLE)
    shown = show()
    keyboard, mouse = shown.page.keyboard, shown.page.mouse
    whole = shown.shown_cycles()
    event = shown.events_named("copy_gm2ub")[16]
    x, y = shown.middle_of(event)
    mouse.move(x, y)
    for _ in range(5):
        keyboard.press("w")
    start, end = shown.shown_cycles()
    assert end - start < (whole[1] - whole[0]) / 3
    assert shown.middle_of(event)[0] == pytest.approx(x, abs=4)

    keyboard.press("d")
    assert shown.shown_cycles()[0] > start
    keyboard.press("a")
    assert shown.shown_cycles() == pytest.approx([start, end])

    before = shown.middle_of(event)[0]
    mouse.down()
    mouse.move(x - 100, y, steps=4)
    mouse.up()
    assert shown.middle_of(event)[0] == pytest.approx(before - 100, abs=1)

    mouse.wheel(0, -300)
    shown.page.wait_for_function(f"opened.then((t) => t.view.span < {(end - start) / 2})")
    for _ in range(12):
        keyboard.press("s")
    assert shown.shown_cycles() == pytest.approx(whole)


def test_an_event_leads_to_its_line_and_a_wait_to_its_signal(show):
    trace(SINGLE)
    shown = show()
    shown.page.mouse.click(*shown.middle_of(shown.events_named("call_simd")[3]))
    assert "call_simd" in SINGLE.split("\n")[chosen_line(shown) - 1]
    assert "on V of AIV 0" in shown.text("#panel") and "vexp" in shown.text("#panel")

    held = shown.ask(
        f"{shown.events_named('wait_flag')}.find((e) => t.focus.trace.events.busy[e] > 100)"
    )
    shown.page.mouse.click(*shown.middle_of(held))
    shown.page.click("#panel button.link:has-text('set_flag')")
    assert "set_flag" in SINGLE.split("\n")[chosen_line(shown) - 1]


def test_a_line_and_a_search_lead_to_their_events(show):
    trace(SINGLE)
    shown = show()
    shown.page.click(f".line >> nth={marked_line(SINGLE) - 1}")
    assert shown.text("#matches").startswith("32 events")
    assert shown.pixels_of("MTE2") > 1000 and shown.pixels_of("V") == 0

    shown.page.fill("#search", "CALL_SIMD")
    shown.page.press("#search", "Enter")
    assert shown.ask("t.focus.event") == shown.events_named("call_simd")[0]


def test_a_crowded_lane_is_as_full_as_its_pipe_was_busy(show):
    problem = matmul.prepare(512, 512, 2048, tile_m=64, tile_n=64, blocks=1)
    problem.launch().save_trace("trace.h5")
    shown = show()
    busy, area = shown.ask(
        "[t.focus.trace.data.analysis.pipes.find((p) => p.pipe === 'MTE2').busy_cycles"
        " / t.view.span, t.view.plotWidth * (t.view.laneHeight - 7)]"
    )
    assert shown.pixels_of("MTE2") / area == pytest.approx(busy, abs=0.03)
    # A line that only calls a helper shows the pipe on which the helper works.
    shown.page.select_option("#files", label="matmul.py")
    assert "MTE2" in shown.text(".line:has-text('a1, b1 = copy_to') .cost")


def test_two_traces_are_compared(show):
    for folder, kernel in (("slow", SINGLE), ("fast", DOUBLE)):
        Path(folder, "0-run").mkdir(parents=True)
        trace(kernel, path=f"{folder}/0-run/trace.h5")
    shown = show("slow/0-run/trace.h5", "fast/0-run/trace.h5")
    assert "times as fast" in shown.text("#summary li:first-child")
    assert "▼" in shown.text("#panel") and shown.text("#title") == "loads"
    shown.page.click("text=Before: slow")
    assert shown.text("#title") == "single"


def test_a_deadlock_is_drawn_where_it_waits(show):
    trace(DEADLOCK, status=1)
    shown = show()
    assert "deadlock" in shown.text("#panel") and "stopped after" in shown.text("#facts")
    assert chosen_line(shown) == marked_line(DEADLOCK)
    assert shown.pixels_of("fault") > 500


def test_a_race_is_drawn_and_leads_to_both_sides(show):
    racy = SINGLE.replace("set_flag MTE2, V, r1", "").replace("wait_flag V, MTE2, r1", "")
    trace(racy, status=1)
    shown = show()
    assert shown.pixels_of("fault") > 500
    for note, instruction in (("writes them", "copy_gm2ub"), ("reads them", "call_simd")):
        shown.page.click("#tabs >> text=Findings")
        shown.page.click(f"#panel button.link:has-text('{note}')")
        assert instruction in racy.split("\n")[chosen_line(shown) - 1]


def test_every_panel_of_attention_opens_in_both_themes(show):
    flash_attention.prepare(heads=1, length=256, blocks=2).launch().save_trace("trace.h5")
    shown = show(scheme="dark")
    expected = {
        "Critical path": "flash_attention.py:",
        "Pipes": "flag from",
        "Traffic": "L2 hit rate",
        "Cores": "AIV 3",
        "Memory": "L0C",
        "Vector functions": "exponentiate:",
    }
    for tab, text in expected.items():
        shown.page.click(f"#tabs >> text={tab}")
        assert text in shown.text("#panel")
    backgrounds = set()
    for _ in range(2):
        backgrounds.add(shown.ask("getComputedStyle(document.body).backgroundColor"))
        assert shown.pixels_of("page") > 10_000
        shown.page.click("#theme")
    assert len(backgrounds) == 2


def test_source_text_is_never_markup(show):
    markup = "</script><img src=x onerror=alert(1)><b id=made>"
    trace(SINGLE.replace("; here", f"; {markup}"))
    shown = show()
    assert markup in shown.text(".line.chosen") and "</script>" in shown.text("#summary")
    assert shown.page.locator("img, #made").count() == 0
