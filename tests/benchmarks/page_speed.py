"""Times the trace page with a million events in Chromium. docs/speed.md gives the method."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from speed import TLA_SIM, events_in, matmul

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "python"))
from browser_support import TracePage, chromium

# Reading a pixel back makes the browser finish the frame.
FRAMES = """Array.from({ length: 10 }, () => {
    const begun = performance.now();
    t.view.pan(8, 0);
    t.draw();
    t.canvas.getContext("2d").getImageData(0, 0, 1, 1);
    return performance.now() - begun;
})"""


def main():
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        trace, page = Path(folder, "trace.h5"), Path(folder, "page.html")
        problem = matmul.prepare(3072, 3072, 3072, tile_m=64, tile_n=64, blocks=32)
        problem.launch().save_trace(trace)
        begun = time.perf_counter()
        subprocess.run([TLA_SIM.with_name("tla-view"), trace, "-o", page], check=True)
        written = time.perf_counter()
        shown = TracePage(browser, page)
        opened = time.perf_counter()
        print(f"{events_in(trace)} events, a page of {page.stat().st_size / 1e6:.1f} MB")
        print(f"written in {written - begun:.2f} s, opened in {opened - written:.2f} s")
        for step in range(9):
            frames = shown.ask(FRAMES)
            middle, worst = statistics.median(frames), max(frames)
            print(f"zoom {4**step:>6}x: a frame takes {middle:.1f} ms, at worst {worst:.1f}")
            shown.ask("t.view.zoom(1 / 4, t.view.width / 2)")
        if shown.faults:
            sys.exit(f"the page failed: {shown.faults}")


if __name__ == "__main__":
    main()
