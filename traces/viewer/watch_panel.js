// Watched values as heat maps. A tile is one map; registers, masks and scalars are the rows of one.
"use strict";

/** Viridis, whose lightness alone gives the order. */
const HEAT_STOPS = [
  [68, 1, 84],
  [59, 82, 139],
  [33, 145, 140],
  [94, 201, 98],
  [253, 231, 37],
];
const ODD_COLOURS = { NaN: [255, 0, 255], "+inf": [230, 30, 20], "-inf": [150, 150, 150] };
const MOST_MAP_CELLS = 4096;

/** @param {number} share from 0 to 1 */
function heatColour(share) {
  const at = Math.min(Math.floor(share * (HEAT_STOPS.length - 1)), HEAT_STOPS.length - 2);
  const rest = share * (HEAT_STOPS.length - 1) - at;
  return HEAT_STOPS[at].map((part, i) => part + (HEAT_STOPS[at + 1][i] - part) * rest);
}

/** @param {number} number @returns {keyof typeof ODD_COLOURS | null} */
function oddityOf(number) {
  if (Number.isFinite(number)) return null;
  return Number.isNaN(number) ? "NaN" : number > 0 ? "+inf" : "-inf";
}

/** @param {number | bigint} number */
function formatElement(number) {
  if (typeof number === "bigint" || Number.isSafeInteger(number)) return String(number);
  return oddityOf(number) ?? String(Number(number.toPrecision(7)));
}

/** @param {number} bits */
function fromFloat16(bits) {
  const exponent = (bits >> 10) & 31;
  const fraction = (bits & 1023) / 1024;
  const sign = bits & 0x8000 ? -1 : 1;
  if (exponent === 31) return fraction ? NaN : sign * Infinity;
  return sign * (exponent ? (1 + fraction) * 2 ** (exponent - 15) : fraction * 2 ** -14);
}

/** @type {Record<string, [number, (data: DataView, at: number) => number | bigint]>} */
const ELEMENT_READERS = {
  bool: [1, (data, at) => data.getUint8(at)],
  int8: [1, (data, at) => data.getInt8(at)],
  uint8: [1, (data, at) => data.getUint8(at)],
  int16: [2, (data, at) => data.getInt16(at, true)],
  uint16: [2, (data, at) => data.getUint16(at, true)],
  int32: [4, (data, at) => data.getInt32(at, true)],
  uint32: [4, (data, at) => data.getUint32(at, true)],
  int64: [8, (data, at) => data.getBigInt64(at, true)],
  uint64: [8, (data, at) => data.getBigUint64(at, true)],
  float16: [2, (data, at) => fromFloat16(data.getUint16(at, true))],
  float32: [4, (data, at) => data.getFloat32(at, true)],
};

/** Some values of one variable, one below the other. */
class HeatMap {
  /** @param {WatchedVariable} variable @param {WatchedValue[]} values @param {DataView} data */
  constructor(variable, values, data) {
    this.variable = variable;
    this.values = values;
    this.data = data;
    const { shape } = values[0];
    this.isRow = variable.kind === "scalar";
    this.rowsEach = shape.slice(0, -1).reduce((a, b) => a * b, 1);
    this.columns = this.isRow ? values.length : shape[shape.length - 1];
    this.rows = this.isRow ? 1 : this.rowsEach * values.length;
    // A full mask must not look like an empty one.
    [this.least, this.most] = variable.array_dtype === "bool" ? [0, 1] : [Infinity, -Infinity];
    const none = () => ({ count: 0, first: "" });
    this.odd = { NaN: none(), "+inf": none(), "-inf": none() };
    this.forEach((number, row, column) => {
      const oddity = oddityOf(number);
      if (oddity) {
        this.odd[oddity].count++;
        this.odd[oddity].first ||= `, first at [${row}, ${column}]`;
        return;
      }
      this.least = Math.min(this.least, number);
      this.most = Math.max(this.most, number);
    });
  }

  /** @param {number} row @param {number} column */
  valueAt(row, column) {
    return this.values[this.isRow ? column : Math.floor(row / this.rowsEach)];
  }

  /** @param {number} row @param {number} column */
  elementAt(row, column) {
    const [bytes, read] = ELEMENT_READERS[this.variable.array_dtype];
    const index = this.isRow ? 0 : (row % this.rowsEach) * this.columns + column;
    return read(this.data, this.valueAt(row, column).offset + index * bytes);
  }

  /** @param {(number: number, row: number, column: number) => void} visit */
  forEach(visit) {
    for (let row = 0; row < this.rows; row++)
      for (let column = 0; column < this.columns; column++)
        visit(Number(this.elementAt(row, column)), row, column);
  }

  /** @param {number} row @param {number} column */
  describe(row, column) {
    const value = this.valueAt(row, column);
    let rest = (row % this.rowsEach) * this.columns + column;
    const position = [...value.shape].reverse().map((extent) => {
      const at = rest % extent;
      rest = Math.floor(rest / extent);
      return at;
    });
    const index = this.isRow ? "" : `[${position.reverse().join(", ")}]`;
    const element = formatElement(this.elementAt(row, column));
    return `${this.variable.name}${index} = ${element}\n${describeTurn(this.variable, value)}`;
  }

  /** Where elements must share a pixel, one that is not finite wins.
   * @param {number} width @param {number} height the room for it */
  draw(width, height) {
    const canvas = element("canvas", "heat");
    const cellWidth = Math.min(width / this.columns, 28);
    const cellHeight = Math.min(Math.max(height / this.rows, 1), 22);
    canvas.width = Math.min(this.columns, Math.ceil(width));
    canvas.height = Math.min(this.rows, MOST_MAP_CELLS);
    canvas.style.width = `${this.columns * (cellWidth > 1 ? Math.floor(cellWidth) : cellWidth)}px`;
    canvas.style.height = `${canvas.height * Math.floor(cellHeight)}px`;
    const image = new ImageData(canvas.width, canvas.height);
    const isOdd = new Uint8Array(canvas.width * canvas.height);
    this.forEach((number, row, column) => {
      const pixel =
        Math.floor((row * canvas.height) / this.rows) * canvas.width +
        Math.floor((column * canvas.width) / this.columns);
      if (isOdd[pixel]) return;
      const oddity = oddityOf(number);
      isOdd[pixel] = oddity ? 1 : 0;
      const share = (number - this.least) / (this.most - this.least || 1);
      image.data.set([...(oddity ? ODD_COLOURS[oddity] : heatColour(share)), 255], pixel * 4);
    });
    canvas.getContext("2d")?.putImageData(image, 0, 0);
    canvas.addEventListener("pointermove", (pointer) => this.point(canvas, pointer));
    canvas.addEventListener("pointerleave", () => (byId("tooltip").hidden = true));
    return canvas;
  }

  /** @param {HTMLCanvasElement} canvas @param {PointerEvent} pointer */
  point(canvas, pointer) {
    const box = canvas.getBoundingClientRect();
    /** @param {number} share @param {number} count */
    const cell = (share, count) => Math.min(Math.max(Math.floor(share * count), 0), count - 1);
    const tooltip = byId("tooltip");
    tooltip.textContent = this.describe(
      cell((pointer.clientY - box.top) / box.height, this.rows),
      cell((pointer.clientX - box.left) / box.width, this.columns),
    );
    tooltip.hidden = false;
    tooltip.style.left = `${pointer.clientX + 12}px`;
    tooltip.style.top = `${Math.min(pointer.clientY + 14, innerHeight - tooltip.offsetHeight)}px`;
  }

  legend() {
    /** @param {number[][]} colours @param {string} className */
    const swatch = (colours, className = "") => {
      const made = element("i", className);
      const stops = [colours[0], ...colours.slice(colours.length > 1 ? 1 : 0)];
      made.style.background = `linear-gradient(to right, ${stops.map((c) => `rgb(${c})`)})`;
      return made;
    };
    const scale =
      this.least === this.most
        ? [swatch([HEAT_STOPS[0]]), formatElement(this.least)]
        : [formatElement(this.least), swatch(HEAT_STOPS, "scale"), formatElement(this.most)];
    const oddities = /** @type {(keyof typeof ODD_COLOURS)[]} */ (Object.keys(ODD_COLOURS));
    return element(
      "div",
      "heat-legend",
      element("span", "", ...(this.least <= this.most ? scale : ["no finite value"])),
      ...oddities
        .filter(() => this.variable.array_dtype.startsWith("float"))
        .map((name) =>
          element(
            "span",
            "",
            swatch([ODD_COLOURS[name]]),
            `${formatCount(this.odd[name].count)} ${name}${this.odd[name].first}`,
          ),
        ),
    );
  }
}

/** @param {WatchedVariable} variable @param {WatchedValue} value */
function describeTurn(variable, value) {
  return [
    ...(value.thread === null ? [] : [`thread ${value.thread}`]),
    `iteration ${value.iteration}`,
    ...variable.loops.map((name, i) => `${name}=${value.loops[i]}`),
  ].join(", ");
}

/** @template T @param {T[]} items @param {(item: T) => string} nameOf */
function groupByName(items, nameOf) {
  /** @type {Map<string, T[]>} */
  const groups = new Map();
  for (const item of items) {
    const name = nameOf(item);
    if (!groups.get(name)?.push(item)) groups.set(name, [item]);
  }
  return groups;
}

/** A map is a tile of several rows, or else the rows that one run of the innermost loop gave.
 * @param {WatchedVariable} variable @param {WatchedValue} value */
function nameOfMap(variable, value) {
  if (value.thread !== null) return `iteration ${value.iteration}, by thread`;
  if (value.shape.slice(0, -1).some((extent) => extent !== 1)) return describeTurn(variable, value);
  const outer = variable.loops.slice(0, -1).map((name, i) => `${name}=${value.loops[i]}`);
  const form = variable.kind === "tile" ? [`rows of ${value.shape.at(-1)}`] : [];
  return [...outer, `each ${variable.loops.at(-1) ?? "iteration"}`, ...form].join(", ");
}

class WatchPanel {
  /** @param {Focus} focus */
  constructor(focus) {
    this.focus = focus;
    this.choices = ["Variable", "Block and core", "Iteration"].map((label) => {
      const choice = element("select");
      choice.setAttribute("aria-label", label);
      choice.addEventListener("change", () => {
        this.update();
        focus.showLine(this.line);
      });
      return choice;
    });
    this.picture = element("div");
    /** @type {SourceLine | null} */
    this.line = null;
  }

  /** Keeps the choice if it is still among the groups.
   * @param {number} level @param {WatchedValue[]} values
   * @param {(value: WatchedValue) => string} nameOf */
  choose(level, values, nameOf) {
    const groups = groupByName(values, nameOf);
    const choice = this.choices[level];
    const chosen = choice.value;
    choice.replaceChildren();
    for (const name of groups.keys()) choice.add(new Option(name, name, false, name === chosen));
    return groups.get(choice.value) ?? [];
  }

  update() {
    const { data, watchedBytes } = this.focus.trace;
    const { variables } = data.watched;
    const names = variables.map(({ file, line, name, dtype, kind, memory }, index) => {
      const text = `${baseName(file)}:${line} ${name}: ${dtype} ${kind}`;
      const isRepeated = variables.findIndex((v) => v.line === line && v.name === name) < index;
      return `${text}${memory ? ` in ${memory}` : ""}${isRepeated ? ` (${index + 1})` : ""}`;
    });
    let values = this.choose(0, data.watched.values, (value) => names[value.variable]);
    const variable = variables[values[0].variable];
    values = this.choose(1, values, ({ block, core }) => `block ${block}, ${core}`);
    values = this.choose(2, values, (value) => nameOfMap(variable, value));
    this.line = { file: variable.file, line: variable.line, text: "" };
    const map = new HeatMap(variable, values, watchedBytes);
    const size = element("span", "muted", `${map.rows} × ${map.columns}`);
    if (map.rows * map.columns === 0) return this.picture.replaceChildren(size, ", so it is empty");
    const panel = byId("panel");
    const legend = map.legend();
    legend.prepend(size);
    const width = Math.max(panel.clientWidth - 44, 64);
    this.picture.replaceChildren(legend, map.draw(width, panel.clientHeight - 76));
  }

  /** @returns {Content[]} */
  content() {
    const { values, notes } = this.focus.trace.data.watched;
    const said = notes.length > 0 ? [element("ul", "wide muted", ...notes.map(sentence))] : [];
    if (values.length === 0) return said;
    this.update();
    const choices = element("div", "heat-choices", ...this.choices);
    return [element("div", "wide", choices, this.picture), ...said];
  }
}
