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
    this.cyclesBefore = new Float64Array(count + 1);
    this.countBefore = new Int32Array(count + 1);
    this.endBefore = new Float64Array(count + 1);
    for (let i = 0; i < count; i++) {
      const chosen = isChosen(i);
      const lasts = chosen && events.busy[i] > 0;
      this.endBefore[i + 1] = lasts ? events.start[i] + events.busy[i] : this.endBefore[i];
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
    const hasBegun = this.cyclesBefore[next] > this.cyclesBefore[lane.first];
    return this.cyclesBefore[next] - (hasBegun ? Math.max(0, this.endBefore[next] - time) : 0);
  }
}

class Trace {
  /** @param {TraceData} data */
  static async load(data) {
    const unpacked = Object.entries(data.events).map(async ([name, column]) => [
      name,
      name === "count" ? column : await unpackColumn(column),
    ]);
    const watched = /** @type {Uint8Array} */ (await unpackColumn(data.watched.data));
    const events = Object.fromEntries(await Promise.all(unpacked));
    return new Trace(data, events, new DataView(watched.buffer));
  }

  /** @param {TraceData} data @param {EventColumns} events @param {DataView} watchedBytes */
  constructor(data, events, watchedBytes) {
    this.data = data;
    this.watchedBytes = watchedBytes;
    this.events = events;
    const roles = data.operations.map((operation) => operation.role);
    this.work = new Coverage(events, (i) => roles[events.operation[i]] === "work");
    this.waits = new Coverage(events, (i) => roles[events.operation[i]] === "wait");
    this.critical = new Coverage(events, (i) => (events.marks[i] & ON_CRITICAL_PATH) !== 0);
    this.sourceLines = data.sources.map((source) => source.text.split(/\r?\n/));
    // A vector function goes by the user's function and line, not by the compiler's name for it.
    this.subjects = [...data.subjects];
    for (const { subject, location } of data.vector_functions) {
      const at = data.locations[location];
      if (at?.function) this.subjects[subject] = `${at.function}:${at.line}`;
    }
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
  isStuck(event) {
    return (this.events.marks[event] & NEVER_FINISHED) !== 0;
  }

  /** @param {number} event */
  endOf(event) {
    if (this.isStuck(event)) return this.data.window.end;
    return this.events.start[event] + this.events.busy[event];
  }

  /** @param {number} event */
  operationOf(event) {
    return this.data.operations[this.events.operation[event]];
  }

  /** Its flag, function or buffers. @param {number} event */
  topicOf(event) {
    const buffers = [this.events.src[event], this.events.dst[event]]
      .map((index) => this.data.buffers[index].name)
      .filter(Boolean);
    return this.subjects[this.events.subject[event]] || buffers.join(" → ");
  }

  /** Such as "wait_flag a_loaded" or "copy_gm2ub x → x_tile". @param {number} event */
  nameOf(event) {
    return `${this.operationOf(event).name} ${this.topicOf(event)}`.trim();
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
    const subjects = this.subjects.map(holds);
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
