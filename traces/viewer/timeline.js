// The timeline's canvas: its size, its mouse and keys, and when it is drawn.
"use strict";

const ZOOM_STEP = 1.3;
const PAN_STEP = 80;
const CLICK_SLACK = 4;

class Timeline {
  /** @param {Focus} focus */
  constructor(focus) {
    this.focus = focus;
    this.canvas = /** @type {HTMLCanvasElement} */ (byId("canvas"));
    this.arrows = /** @type {HTMLInputElement} */ (byId("arrows"));
    this.view = new Viewport(focus.trace);
    /** @type {number | null} */
    this.pointerX = null;
    /** @type {{ x: number, y: number, travelled: number } | null} */
    this.drag = null;
    this.isDrawPending = false;

    focus.on("trace", () => this.startOver());
    focus.on("event", () => this.requestDraw());
    focus.on("matches", () => this.requestDraw());
    focus.on("reveal", () => this.change(() => this.view.zoomTo(focus.event)));
    this.arrows.addEventListener("change", () => this.requestDraw());
    byId("fit").addEventListener("click", () => this.change(() => this.view.showAll()));
    new ResizeObserver(() => this.requestDraw()).observe(this.canvas);
    document.addEventListener("keydown", (key) => this.onKey(key));
    this.listenToPointer();
  }

  /** Opens on what matters most: a finding, or else the lane that the critical path uses most. */
  startOver() {
    const { trace } = this.focus;
    this.view = new Viewport(trace);
    this.measure();
    const fault = trace.data.findings
      .flatMap(({ locations }) => locations)
      .find(({ event }) => event >= 0);
    const { cyclesBefore } = trace.critical;
    const loads = trace.data.lanes.map(
      ({ first, count }) => cyclesBefore[first + count] - cyclesBefore[first],
    );
    const lane = fault ? trace.laneIndexOf(fault.event) : loads.indexOf(Math.max(...loads));
    if (lane >= 0) this.view.scrollTo(lane);
    this.requestDraw();
  }

  /** @param {() => void} action */
  change(action) {
    action();
    this.requestDraw();
  }

  requestDraw() {
    if (this.isDrawPending) return;
    this.isDrawPending = true;
    requestAnimationFrame(() => {
      this.isDrawPending = false;
      this.draw();
    });
  }

  measure() {
    this.view.width = this.canvas.clientWidth;
    this.view.height = this.canvas.clientHeight;
    this.view.pan(0, 0);
  }

  draw() {
    const { canvas, view, focus } = this;
    this.measure();
    const [width, height] = [view.width, view.height].map((size) =>
      Math.round(size * devicePixelRatio),
    );
    if (canvas.width !== width || canvas.height !== height)
      Object.assign(canvas, { width, height });
    const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d", { alpha: false }));
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    new Painter(pen, view, focus).paint(this.arrows.checked);
    const [span, start] = [view.span, view.start].map((cycles) => focus.trace.formatCycles(cycles));
    byId("range").textContent = `${span} from ${start}`;
  }

  /** @param {KeyboardEvent} key */
  onKey(key) {
    const isTyping = key.target instanceof Element && key.target.matches("#search, select");
    if (isTyping || key.ctrlKey || key.metaKey || key.altKey) return;
    const { view, focus } = this;
    const pivot = this.pointerX ?? GUTTER + view.plotWidth / 2;
    /** @type {Record<string, (() => void) | undefined>} */
    const actions = {
      w: () => view.zoom(1 / ZOOM_STEP, pivot),
      s: () => view.zoom(ZOOM_STEP, pivot),
      a: () => view.pan(-PAN_STEP, 0),
      d: () => view.pan(PAN_STEP, 0),
      arrowup: () => view.pan(0, -PAN_STEP),
      arrowdown: () => view.pan(0, PAN_STEP),
      f: () => focus.event >= 0 && view.zoomTo(focus.event),
      n: () => focus.revealNextMatch(key.shiftKey ? -1 : 1),
      escape: () => this.select(-1),
    };
    const action = actions[key.key.toLowerCase()];
    if (!action) return;
    key.preventDefault();
    this.change(action);
  }

  /** @param {number} event */
  select(event) {
    if (event < 0) this.focus.setMatches(null);
    this.focus.selectEvent(event);
  }

  listenToPointer() {
    const { canvas } = this;
    canvas.addEventListener("wheel", (wheel) => this.onWheel(wheel), { passive: false });
    canvas.addEventListener("pointerdown", (pointer) => {
      canvas.setPointerCapture(pointer.pointerId);
      this.drag = { x: pointer.offsetX, y: pointer.offsetY, travelled: 0 };
    });
    canvas.addEventListener("pointermove", (pointer) => this.onMove(pointer));
    canvas.addEventListener("pointerup", (pointer) => {
      if (this.drag && this.drag.travelled < CLICK_SLACK)
        this.select(this.view.eventAt(pointer.offsetX, pointer.offsetY));
      this.drag = null;
    });
    canvas.addEventListener("pointerleave", () => {
      this.pointerX = null;
      this.drag = null;
      byId("tooltip").hidden = true;
    });
  }

  /** Over the names of the lanes, the wheel scrolls them. @param {WheelEvent} wheel */
  onWheel(wheel) {
    wheel.preventDefault();
    const unit = wheel.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 33;
    if (wheel.offsetX < GUTTER) {
      this.view.pan(0, wheel.deltaY * unit);
    } else {
      this.view.zoom(ZOOM_STEP ** ((wheel.deltaY * unit) / 100), wheel.offsetX);
      this.view.pan(wheel.deltaX * unit, 0);
    }
    this.requestDraw();
  }

  /** @param {PointerEvent} pointer */
  onMove(pointer) {
    const { drag, view } = this;
    const { offsetX: x, offsetY: y } = pointer;
    this.pointerX = Math.max(x, GUTTER);
    if (drag) {
      this.change(() => view.pan(drag.x - x, drag.y - y));
      this.drag = { x, y, travelled: drag.travelled + Math.hypot(drag.x - x, drag.y - y) };
    }
    const event = drag ? -1 : view.eventAt(x, y);
    const tooltip = byId("tooltip");
    tooltip.hidden = event < 0;
    if (event < 0) return;
    const { trace } = this.focus;
    const [line] = trace.stackOf(trace.events.location[event]);
    tooltip.textContent =
      `${trace.nameOf(event)}: ${trace.formatCycles(trace.events.busy[event])}` +
      (line ? `\n${baseName(line.file)}:${line.line}  ${line.text}` : "");
    tooltip.style.left = `${pointer.clientX + 12}px`;
    tooltip.style.top = `${pointer.clientY + 14}px`;
  }
}
