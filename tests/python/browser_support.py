"""Opens a trace page in Chromium, and finds its events on the screen."""

import contextlib
import os
import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright

QUIET_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextlib.contextmanager
def chromium():
    program = os.environ.get("TLASIM_CHROMIUM") or shutil.which("chromium")
    assert program, "put chromium on PATH, or name it in TLASIM_CHROMIUM"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET_FLAGS)


class TracePage:
    def __init__(self, browser, path, scheme="light"):
        self.page = browser.new_page(viewport={"width": 1500, "height": 860}, color_scheme=scheme)
        # Errors of the page's scripts, and requests for anything but the page itself.
        self.faults = []
        address = Path(path).resolve().as_uri()
        self.page.on("pageerror", lambda error: self.faults.append(str(error)))
        self.page.on("console", lambda m: m.type == "error" and self.faults.append(m.text))
        self.page.on("request", lambda r: r.url != address and self.faults.append(r.url))
        self.page.goto(address)
        self.ask("null")

    def ask(self, expression):
        """The value of JavaScript over the timeline `t`, once the pending frame is drawn."""
        return self.page.evaluate(
            "async () => { const t = await opened; await new Promise(requestAnimationFrame);"
            f" return {expression}; }}"
        )

    def text(self, selector):
        return self.page.inner_text(selector)

    def shown_cycles(self):
        return self.ask("[t.view.start, t.view.end]")

    def events_named(self, operation):
        return self.ask(
            "[...t.focus.trace.events.start.keys()]"
            f".filter((e) => t.focus.trace.operationOf(e).name === {operation!r})"
        )

    def middle_of(self, event):
        """In the window's pixels."""
        time = f"(t.view.trace.events.start[{event}] + t.view.trace.endOf({event})) / 2"
        lane = f"t.view.trace.laneIndexOf({event})"
        x, y = self.ask(f"[t.view.xOf({time}), t.view.topOf({lane} + 0.5)]")
        box = self.page.locator("#canvas").bounding_box()
        return box["x"] + x, box["y"] + y

    def pixels_of(self, colour):
        """How many pixels of the canvas have the colour of this CSS variable."""
        return self.ask(
            f"""(() => {{
            const pen = t.canvas.getContext("2d");
            pen.fillStyle = getComputedStyle(t.canvas).getPropertyValue("--{colour}");
            const wanted = [1, 3, 5].map((at) => parseInt(pen.fillStyle.slice(at, at + 2), 16));
            const {{ data }} = pen.getImageData(0, 0, t.canvas.width, t.canvas.height);
            let count = 0;
            for (let i = 0; i < data.length; i += 4)
              count += wanted.every((part, k) => data[i + k] === part);
            return count;
            }})()"""
        )
