// The part of the run and of the lanes that the canvas shows, and how it maps to pixels.
"use strict";

const GUTTER = 168;
const RULER = 20;
const SHORTEST_SPAN = 20;

class Viewport {
  /** @param {Trace} trace */
  constructor(trace) {
    this.trace = trace;
    this.width = GUTTER + 1;
    this.height = RULER + 1;
    this.scroll = 0;
    this.start = 0;
    this.end = 1;
    this.showAll();
  }

  get span() {
    return this.end - this.start;
  }

  get plotWidth() {
    return Math.max(1, this.width - GUTTER);
  }

  /** A few lanes grow to use the room. */
  get laneHeight() {
    const fitting = Math.floor((this.height - RULER) / this.trace.data.lanes.length);
    return Math.max(22, Math.min(44, fitting));
  }

  /** @param {number} time */
  xOf(time) {
    return GUTTER + ((time - this.start) / this.span) * this.plotWidth;
  }

  /** @param {number} x */
  timeAt(x) {
    return this.start + ((x - GUTTER) / this.plotWidth) * this.span;
  }

  /** @param {number} lane */
  topOf(lane) {
    return RULER + lane * this.laneHeight - this.scroll;
  }

  /** @param {number} y */
  laneAt(y) {
    return Math.floor((y - RULER + this.scroll) / this.laneHeight);
  }

  showAll() {
    this.show(-Infinity, Infinity);
  }

  /** Stays inside the run, with a margin for the marks at its end.
   * @param {number} start @param {number} span */
  show(start, span) {
    const { window } = this.trace.data;
    const whole = Math.max((window.end - window.start) * 1.02, SHORTEST_SPAN);
    const shown = Math.min(Math.max(span, SHORTEST_SPAN), whole);
    this.start = Math.min(Math.max(start, window.start), window.start + whole - shown);
    this.end = this.start + shown;
  }

  /** @param {number} factor of the span @param {number} x the pixel that stays put */
  zoom(factor, x) {
    const pivot = this.timeAt(x);
    const span = Math.max(this.span * factor, SHORTEST_SPAN);
    this.show(pivot - ((pivot - this.start) * span) / this.span, span);
  }

  /** @param {number} right @param {number} down in pixels */
  pan(right, down) {
    this.show(this.start + (right / this.plotWidth) * this.span, this.span);
    const hidden = this.trace.data.lanes.length * this.laneHeight - (this.height - RULER);
    this.scroll = Math.max(0, Math.min(this.scroll + down, hidden));
  }

  /** Unless the lane can be seen, puts its cluster at the top. @param {number} lane */
  scrollTo(lane) {
    if (this.topOf(lane) >= RULER && this.topOf(lane + 1) <= this.height) return;
    const { lanes } = this.trace.data;
    const first = lanes.findIndex(({ cluster }) => cluster === lanes[lane].cluster);
    this.pan(0, this.topOf(first) - RULER);
    this.pan(0, Math.max(0, this.topOf(lane + 1) - this.height));
  }

  /** @param {number} event */
  zoomTo(event) {
    const start = this.trace.events.start[event];
    const length = this.trace.endOf(event) - start;
    const span = Math.max(length * 8, 1000);
    this.show(start + length / 2 - span / 2, span);
    this.scrollTo(this.trace.laneIndexOf(event));
  }

  /** The event at a pixel, or the nearest within a few; -1 if there is none.
   * @param {number} x @param {number} y */
  eventAt(x, y) {
    const lane = this.trace.data.lanes[this.laneAt(y)];
    if (!lane || x < GUTTER || y < RULER) return -1;
    const next = this.trace.firstAfter(lane, this.timeAt(x));
    let [nearest, distance] = [-1, 4];
    // Signals and waits that took no time can stand between the pixel and the event that covers it.
    for (let i = Math.max(lane.first, next - 16); i <= next && i < lane.first + lane.count; i++) {
      const away = Math.max(
        this.xOf(this.trace.events.start[i]) - x,
        x - this.xOf(this.trace.endOf(i)),
      );
      if (away < distance) [nearest, distance] = [i, away];
    }
    return nearest;
  }
}
