// One trace with its columns unpacked, and the questions that the views ask of it.
"use strict";

const ON_CRITICAL_PATH = 1;
const NEVER_FINISHED = 2;

/** @typedef {Record<Exclude<keyof Events, "count">, ArrayLike<number>>} EventColumns */
/** @typedef {TraceData["lanes"][number]} Lane */

/** @param {Column} column @returns {Promise<ArrayLike<number>>} */
async function unpackColumn(column) {
  const text = atob(column.data);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const types = { u8: Uint8Array, u16: Uint16Array, i32: Int32Array, f64: Float64Array };
  const numbers = new types[column.type](await new Response(stream).arrayBuffer());
  if (!column.delta) return numbers;
  const sums = new Float64Array(numbers);
  for (let i = 1; i < sums.length; i++) sums[i] += sums[i - 1];
  return sums;
}

/** How much of a lane's time the chosen events take, over any stretch, in constant time. */
class Coverage {
  /** @param {EventColumns} events @param {(event: number) => boolean} isChosen */
  constructor(events, isChosen) {
    const count = events.start.length;
    this.events = events;
    this.cyclesBefore = new Float64Array(count + 1);
    this.countBefore = new Int32Array(count + 1);
    for (let i = 0; i < count; i++) {
      const chosen = isChosen(i);
      this.cyclesBefore[i + 1] = this.cyclesBefore[i] + (chosen ? events.busy[i] : 0);
      this.countBefore[i + 1] = this.countBefore[i] + (chosen ? 1 : 0);
    }
  }

  get total() {
    return this.countBefore[this.countBefore.length - 1];
  }

  /** @param {number} event */
  has(event) {
    return this.countBefore[event + 1] > this.countBefore[event];
  }

  /** @param {Lane} lane @param {number} next the lane's first event that starts after `time`
   * @param {number} time */
  cyclesUpTo(lane, next, time) {
    if (next === lane.first || !this.has(next - 1)) return this.cyclesBefore[next];
    const { start, busy } = this.events;
    return this.cyclesBefore[next - 1] + Math.min(time - start[next - 1], busy[next - 1]);
  }
}

class Trace {
  /** @param {TraceData} data */
  static async load(data) {
    const unpacked = Object.entries(data.events).map(async ([name, column]) => [
      name,
      name === "count" ? column : await unpackColumn(column),
    ]);
    return new Trace(data, Object.fromEntries(await Promise.all(unpacked)));
  }

  /** @param {TraceData} data @param {EventColumns} events */
  constructor(data, events) {
    this.data = data;
    this.events = events;
    const roles = data.operations.map((operation) => operation.role);
    this.work = new Coverage(events, (i) => roles[events.operation[i]] === "work");
    this.waits = new Coverage(events, (i) => roles[events.operation[i]] === "wait");
    this.critical = new Coverage(events, (i) => (events.marks[i] & ON_CRITICAL_PATH) !== 0);
    this.sourceLines = data.sources.map((source) => source.text.split(/\r?\n/));
  }

  /** The first event of the lane that starts after `time`, or the lane's end.
   * @param {Lane} lane @param {number} time */
  firstAfter(lane, time, low = lane.first) {
    let high = lane.first + lane.count;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.events.start[middle] <= time) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /** @param {number} event */
  laneIndexOf(event) {
    return this.data.lanes.findIndex((lane) => event < lane.first + lane.count);
  }

  /** @param {number} event */
  endOf(event) {
    if (this.events.marks[event] & NEVER_FINISHED) return this.data.window.end;
    return this.events.start[event] + this.events.busy[event];
  }

  /** @param {number} event */
  operationOf(event) {
    return this.data.operations[this.events.operation[event]];
  }

  /** Such as "wait_flag a_loaded" or "copy_gm2ub x → x_tile". @param {number} event */
  nameOf(event) {
    const buffers = [this.events.src[event], this.events.dst[event]]
      .map((index) => this.data.buffers[index].name)
      .filter(Boolean);
    const about = this.data.subjects[this.events.subject[event]] || buffers.join(" → ");
    return `${this.operationOf(event).name} ${about}`.trim();
  }

  /** A location's line, then those of its callers. @param {number} location */
  stackOf(location) {
    /** @type {SourceLine[]} */
    const stack = [];
    for (let at = this.data.locations[location]; at; at = this.data.locations[at.caller]) {
      const text = this.sourceLines[at.file][at.line - 1] ?? "";
      stack.push({ file: this.data.sources[at.file].path, line: at.line, text: text.trim() });
    }
    return stack;
  }

  /** @param {number} cycles */
  formatCycles(cycles) {
    return formatTime(cycles / this.data.chip.clock_mhz);
  }

  /** The events of a line, and of the lines that it calls. @param {SourceLine} wanted */
  eventsOfLine(wanted) {
    const matches = this.data.locations.map((_, index) =>
      this.stackOf(index).some(({ file, line }) => file === wanted.file && line === wanted.line),
    );
    return new Coverage(this.events, (i) => matches[this.events.location[i]] === true);
  }

  /** The events whose instruction, subject, buffer or source text holds the words.
   * @param {string} words */
  search(words) {
    const wanted = words.toLowerCase();
    const holds = (/** @type {string} */ text) => text.toLowerCase().includes(wanted);
    const operations = this.data.operations.map(({ name }) => holds(name));
    const subjects = this.data.subjects.map(holds);
    const buffers = this.data.buffers.map(({ name }) => holds(name));
    const lines = this.data.locations.map((_, index) => holds(this.stackOf(index)[0].text));
    const { operation, subject, src, dst, location } = this.events;
    return new Coverage(
      this.events,
      (i) =>
        operations[operation[i]] ||
        subjects[subject[i]] ||
        buffers[src[i]] ||
        buffers[dst[i]] ||
        lines[location[i]] === true,
    );
  }
}
