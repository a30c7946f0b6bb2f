// The memory map: each on-chip memory as a strip, with its allocations to scale.
"use strict";

/** @param {Focus} focus @returns {Content[]} */
function memoryPanel(focus) {
  const { trace } = focus;
  const { src, dst } = trace.events;
  /** @param {TraceData["buffers"][number]} buffer @param {number} capacity */
  const block = (buffer, capacity) => {
    const index = trace.data.buffers.indexOf(buffer);
    const made = button(buffer.name, () => {
      focus.showLine(trace.stackOf(buffer.location)[0] ?? null);
      focus.setMatches(new Coverage(trace.events, (i) => src[i] === index || dst[i] === index));
    });
    made.title = `${buffer.name}: ${formatBytes(buffer.bytes)} at ${buffer.address}`;
    made.style.left = `${(buffer.address / capacity) * 100}%`;
    made.style.width = `${(buffer.bytes / capacity) * 100}%`;
    return made;
  };
  return trace.data.memories.flatMap((memory) => {
    const buffers = trace.data.buffers.filter(
      (buffer) => buffer.memory === memory.name && buffer.bytes > 0,
    );
    if (buffers.length === 0) return [];
    const used = Math.max(...buffers.map(({ address, bytes }) => address + bytes));
    return wideSection(
      `${memory.name.toUpperCase()}: ${formatBytes(used)} of ${formatBytes(memory.bytes)}`,
      element("div", "memory", ...buffers.map((buffer) => block(buffer, memory.bytes))),
      element(
        "span",
        "muted",
        buffers.map(({ name, bytes }) => `${name} ${formatBytes(bytes)}`).join(" · "),
      ),
    );
  });
}
