// The memory map: each on-chip memory with addresses across, and the steps of the program downward.
"use strict";

const STEP_PIXELS = 18;
const LEAST_MAP_PIXELS = 26;
const MOST_MAP_PIXELS = 220;

/** @param {Focus} focus @returns {Content[]} */
function memoryPanel(focus) {
  const { trace } = focus;
  const { src, dst } = trace.events;
  /** @param {number} location */
  const lineOf = (location) => trace.data.locations[location]?.line ?? "?";
  /** @param {TraceData["buffers"][number]} buffer @param {number} capacity @param {number} steps */
  const block = (buffer, capacity, steps) => {
    const index = trace.data.buffers.indexOf(buffer);
    const made = button(buffer.name, () => {
      focus.showLine(trace.stackOf(buffer.location)[0] ?? null);
      focus.setMatches(new Coverage(trace.events, (i) => src[i] === index || dst[i] === index));
    });
    made.title = `${buffer.name}: ${formatBytes(buffer.bytes)} at ${buffer.address}`;
    made.style.left = `${(buffer.address / capacity) * 100}%`;
    made.style.width = `${(buffer.bytes / capacity) * 100}%`;
    if (buffer.first_step > 0) {
      made.title +=
        `, live in steps ${buffer.first_step} to ${buffer.last_step}` +
        `, used from line ${lineOf(buffer.first_use)} to line ${lineOf(buffer.last_use)}`;
      made.style.top = `${((buffer.first_step - 1) / steps) * 100}%`;
      made.style.height = `${((buffer.last_step - buffer.first_step + 1) / steps) * 100}%`;
    } else if (steps > 0) {
      made.title += ", never used";
      made.className = "unused";
    }
    return made;
  };
  return trace.data.memories.flatMap((memory) => {
    const buffers = trace.data.buffers.filter(
      (buffer) => buffer.memory === memory.name && buffer.bytes > 0,
    );
    if (buffers.length === 0) return [];
    const used = Math.max(...buffers.map(({ address, bytes }) => address + bytes));
    const steps = Math.max(...buffers.map((buffer) => buffer.last_step));
    const map = element("div", "memory", ...buffers.map((b) => block(b, memory.bytes, steps)));
    const pixels = Math.min(Math.max(steps * STEP_PIXELS, LEAST_MAP_PIXELS), MOST_MAP_PIXELS);
    map.style.height = `${pixels}px`;
    return wideSection(
      `${memory.name.toUpperCase()}: ${formatBytes(used)} of ${formatBytes(memory.bytes)}`,
      map,
      element(
        "span",
        "muted",
        steps > 0 ? `Addresses run across, and the program's steps 1 to ${steps} downward. ` : "",
        buffers.map(({ name, bytes }) => `${name} ${formatBytes(bytes)}`).join(" · "),
      ),
    );
  });
}
