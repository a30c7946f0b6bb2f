// Draws one frame of the timeline. Its cost follows the pixels, never the number of events.
"use strict";

const MOST_ARROWS = 150;
const INK_ON_WORK = "#111";
const FADED = 0.25;
const LETTER_WIDTH = 6.6;
/** @type {Record<Pipe, string>} */
const JOB_OF_PIPE = {
  S: "scalar",
  MTE2: "load",
  MTE1: "L1 to L0",
  M: "cube",
  FIX: "from L0C",
  V: "vector",
  MTE3: "store",
};

class Painter {
  /** @param {CanvasRenderingContext2D} pen @param {Viewport} view @param {Focus} focus */
  constructor(pen, view, focus) {
    this.pen = pen;
    this.view = view;
    this.focus = focus;
    this.trace = focus.trace;
    const style = getComputedStyle(document.documentElement);
    this.colour = (/** @type {string} */ name) => style.getPropertyValue(`--${name}`);
    this.ink = this.colour("text");
    this.muted = this.colour("muted");
    /** The visible waits that held their pipe. @type {number[]} */
    this.heldWaits = [];
  }

  /** @param {boolean} withArrows */
  paint(withArrows) {
    const { pen, view } = this;
    const lanes = this.trace.data.lanes;
    const visible = [...lanes.keys()].slice(view.laneAt(RULER), view.laneAt(view.height) + 1);
    pen.font = "11px system-ui, sans-serif";
    pen.textBaseline = "middle";
    this.fill(this.colour("page"), 0, 0, view.width, view.height);
    for (const index of visible) this.paintLane(lanes[index], view.topOf(index));
    if (withArrows && this.heldWaits.length <= MOST_ARROWS)
      for (const wait of this.heldWaits) this.paintArrow(wait, this.muted, 1);
    this.paintFindings();
    this.paintSelection();
    this.fill(this.colour("page"), 0, 0, GUTTER, view.height);
    for (const index of visible) this.paintLabel(index);
    this.paintRuler();
    this.paintScrollbar();
  }

  /** @param {string} colour @param {number} x @param {number} y @param {number} w @param {number} h */
  fill(colour, x, y, w, h) {
    this.pen.fillStyle = colour;
    this.pen.fillRect(x, y, w, h);
  }

  /** @param {string} colour @param {string} text @param {number} x @param {number} y */
  write(colour, text, x, y, room = Infinity) {
    const letters = Math.floor(room / LETTER_WIDTH);
    if (letters < 4) return;
    this.pen.fillStyle = colour;
    this.pen.fillText(text.length > letters ? `${text.slice(0, letters - 1)}…` : text, x, y);
  }

  /** An event's left edge and width, cut to the canvas. @param {number} event */
  extentOf(event) {
    const clamp = (/** @type {number} */ time) =>
      Math.max(GUTTER - 2, Math.min(this.view.xOf(time), this.view.width + 2));
    const left = clamp(this.trace.events.start[event]);
    return [left, clamp(this.trace.endOf(event)) - left];
  }

  /** @param {Lane} lane @param {number} top */
  paintLane(lane, top) {
    const { view, trace } = this;
    this.fill(this.colour("band"), GUTTER, top + 1, view.plotWidth, view.laneHeight - 2);
    this.paintLaunch(lane, top);
    const first = Math.max(lane.first, trace.firstAfter(lane, view.start) - 16);
    const end = trace.firstAfter(lane, view.end);
    if (end - first > view.plotWidth) return this.paintDensity(lane, top);
    const colour = this.colour(lane.pipe);
    for (let event = first; event < end; event++)
      if (trace.endOf(event) >= view.start) this.paintEvent(event, top, colour);
    this.pen.globalAlpha = 1;
  }

  /** Says why a core is empty at first. @param {Lane} lane @param {number} top */
  paintLaunch(lane, top) {
    if (lane.pipe !== "S" || this.trace.data.window.start > 0) return;
    const room = this.view.xOf(this.trace.events.start[lane.first]) - GUTTER - 6;
    this.write(this.muted, "launch", GUTTER + 3, top + this.view.laneHeight / 2, room);
  }

  /** Where room is short, the lane already says what kind of instruction it is.
   * @param {number} event @param {number} room */
  labelOf(event, room) {
    const name = this.trace.nameOf(event);
    return (name.length * LETTER_WIDTH > room && this.trace.topicOf(event)) || name;
  }

  /** @param {number} event @param {number} top @param {string} colour */
  paintEvent(event, top, colour) {
    const { pen, trace } = this;
    const [x, width] = this.extentOf(event);
    const height = this.view.laneHeight - 7;
    const middle = top + 2 + height / 2;
    const matches = this.focus.matches?.has(event);
    pen.globalAlpha = matches === false ? FADED : 1;
    if (trace.work.has(event)) {
      this.fill(colour, x, top + 2, width > 3 ? width - 1 : Math.max(width, 0.5), height);
      if (width > 44) this.write(INK_ON_WORK, this.labelOf(event, width), x + 3, middle, width - 6);
    } else if (width >= 2) {
      const isStuck = trace.isStuck(event);
      const ink = isStuck ? this.colour("fault") : this.muted;
      const name = (isStuck ? "for ever: " : "") + this.labelOf(event, width);
      this.paintDots(ink, x, width, top + height - 1);
      if (width > 60) this.write(ink, name, x + 3, middle - 2, width - 6);
      if (width > 6) this.heldWaits.push(event);
    } else if (matches) {
      this.fill(this.ink, x - 1, top + 2, 2, height);
    }
    if (trace.critical.has(event) && !trace.waits.has(event))
      this.fill(this.ink, x, top + 2 + height, width, 3);
  }

  /** @param {string} colour @param {number} x @param {number} width @param {number} y */
  paintDots(colour, x, width, y) {
    this.pen.setLineDash([2, 2]);
    this.stroke(colour, 1.5, [
      [x, y],
      [x + width, y],
    ]);
    this.pen.setLineDash([]);
  }

  /** @param {string} colour @param {number} width @param {number[][]} points */
  stroke(colour, width, points) {
    this.pen.strokeStyle = colour;
    this.pen.lineWidth = width;
    this.pen.beginPath();
    for (const [x, y] of points) this.pen.lineTo(x, y);
    this.pen.stroke();
  }

  /** With several events to a pixel, a column is as high as the pipe was busy.
   * @param {Lane} lane @param {number} top */
  paintDensity(lane, top) {
    const { view, trace } = this;
    const { matches } = this.focus;
    const height = view.laneHeight - 7;
    const nexts = [lane.first];
    for (let x = 0; x <= view.plotWidth; x++)
      nexts[x] = trace.firstAfter(lane, view.timeAt(GUTTER + x), nexts[Math.max(0, x - 1)]);
    const share = (/** @type {Coverage} */ coverage, /** @type {number} */ x) =>
      (coverage.cyclesUpTo(lane, nexts[x + 1], view.timeAt(GUTTER + x + 1)) -
        coverage.cyclesUpTo(lane, nexts[x], view.timeAt(GUTTER + x))) /
      (view.span / view.plotWidth);
    const holdsAny = (/** @type {Coverage} */ coverage, /** @type {number} */ x) =>
      coverage.countBefore[nexts[x + 1]] > coverage.countBefore[nexts[x]] || share(coverage, x) > 0;

    const colour = this.colour(lane.pipe);
    const floor = top + 2 + height;
    this.paintColumns(this.muted, floor - 2, (x) =>
      x % 4 < 2 && share(trace.waits, x) > 0.5 ? 1.5 : 0,
    );
    this.pen.globalAlpha = matches ? FADED : 1;
    this.paintColumns(colour, floor, (x) => Math.ceil(share(trace.work, x) * height - 1e-6));
    this.paintColumns(this.ink, floor + 3, (x) => (share(trace.critical, x) > 0 ? 3 : 0));
    this.pen.globalAlpha = 1;
    if (matches) this.paintColumns(colour, floor, (x) => (holdsAny(matches, x) ? height : 0));
  }

  /** @param {string} colour @param {number} floor @param {(x: number) => number} heightAt */
  paintColumns(colour, floor, heightAt) {
    const width = Math.floor(this.view.plotWidth);
    this.pen.fillStyle = colour;
    for (let from = 0, height = 0, x = 0; x <= width; x++) {
      const next = x < width ? heightAt(x) : -1;
      if (next === height) continue;
      if (height > 0) this.pen.fillRect(GUTTER + from, floor - height, x - from, height);
      [from, height] = [x, next];
    }
  }

  /** @param {number} event @param {number} time */
  pointOf(event, time) {
    return [this.view.xOf(time), this.view.topOf(this.trace.laneIndexOf(event) + 0.5)];
  }

  /** From what the event waited for, to where it went on.
   * @param {number} event @param {string} colour @param {number} width */
  paintArrow(event, colour, width) {
    const { trace } = this;
    const cause = trace.events.waited_for[event];
    if (cause < 0) return;
    const arrival = trace.work.has(event) ? trace.events.start[event] : trace.endOf(event);
    const [fromX, fromY] = this.pointOf(cause, Math.min(trace.endOf(cause), arrival));
    const [x, y] = this.pointOf(event, arrival);
    const angle = Math.atan2(y - fromY, x - fromX);
    const barb = (/** @type {number} */ turn) => [
      x - 6 * Math.cos(angle + turn),
      y - 6 * Math.sin(angle + turn),
    ];
    this.stroke(colour, width, [[fromX, fromY], [x, y], barb(0.5), [x, y], barb(-0.5)]);
  }

  /** @param {number} event @param {string} colour */
  paintOutline(event, colour) {
    const [x, width] = this.extentOf(event);
    this.pen.strokeStyle = colour;
    this.pen.lineWidth = 2;
    const top = this.view.topOf(this.trace.laneIndexOf(event));
    this.pen.strokeRect(x - 1, top + 1, Math.max(width, 2) + 2, this.view.laneHeight - 2);
  }

  paintSelection() {
    if (this.focus.event < 0) return;
    this.paintOutline(this.focus.event, this.colour("accent"));
    this.paintArrow(this.focus.event, this.colour("accent"), 2);
  }

  /** Each finding's events are boxed, named, and joined in the order of its report. */
  paintFindings() {
    const { pen, trace, view } = this;
    const colour = this.colour("fault");
    // Errors come first in the list, and must end up on top.
    for (const finding of [...trace.data.findings].reverse()) {
      const named = new Set(finding.locations.map(({ event }) => event));
      const all = [...named].filter((event) => event >= 0);
      // Of a deadlock only the waits are drawn; its last sets would bury them.
      const stuck = finding.kind === "deadlock" ? all.filter((e) => trace.isStuck(e)) : [];
      const events = stuck.length > 0 ? stuck : all;
      const points = events.map((event) => this.pointOf(event, trace.events.start[event]));
      pen.setLineDash([5, 3]);
      this.stroke(colour, 1.5, points);
      pen.setLineDash([]);
      for (const [index, event] of events.entries()) {
        if (trace.endOf(event) < view.start || trace.events.start[event] > view.end) continue;
        this.paintOutline(event, colour);
        const [x, width] = this.extentOf(event);
        const label = `⚠ ${finding.kind}${events.length > 1 ? ` ${index + 1}` : ""}`;
        const labelWidth = pen.measureText(label).width + 8;
        const left = Math.min(x + width + 3, view.width - labelWidth - 6);
        this.fill(colour, left, points[index][1] - 8, labelWidth, 16);
        this.write(this.colour("page"), label, left + 4, points[index][1]);
      }
    }
  }

  /** @param {number} index */
  paintLabel(index) {
    const { view } = this;
    const lanes = this.trace.data.lanes;
    const middle = view.topOf(index + 0.5);
    const startsCore = lanes[index].core !== lanes[index - 1]?.core;
    if (startsCore) this.fill(this.muted, 0, view.topOf(index), view.width, 1);
    if (startsCore || index === view.laneAt(RULER + view.laneHeight / 2))
      this.write(this.ink, lanes[index].core, 12, middle);
    this.write(this.ink, lanes[index].pipe, GUTTER - 102, middle);
    this.write(this.muted, JOB_OF_PIPE[lanes[index].pipe], GUTTER - 62, middle);
  }

  paintRuler() {
    const { view } = this;
    const clock = this.trace.data.chip.clock_mhz;
    this.fill(this.colour("page"), 0, 0, view.width, RULER);
    const least = (view.span / clock / view.plotWidth) * 90;
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
    const digits = Math.max(0, -Math.floor(Math.log10(step)));
    for (let tick = Math.ceil(view.start / clock / step); tick * step * clock < view.end; tick++) {
      const x = view.xOf(tick * step * clock);
      this.fill(this.muted, x, 6, 1, RULER - 6);
      this.write(this.muted, `${(tick * step).toFixed(digits)} µs`, x + 4, RULER / 2);
    }
  }

  paintScrollbar() {
    const { view } = this;
    const room = view.height - RULER;
    const scale = room / (this.trace.data.lanes.length * view.laneHeight);
    if (scale < 1)
      this.fill(this.muted, 2, RULER + view.scroll * scale, 4, Math.max(room * scale, 6));
  }
}
