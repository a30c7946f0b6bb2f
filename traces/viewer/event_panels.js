// The panels about single events: the selection, and the findings.
"use strict";

/** @param {Focus} focus @param {number} event */
function eventLink(focus, event) {
  const { core, pipe } = focus.trace.data.lanes[focus.trace.laneIndexOf(event)];
  return button(
    `${focus.trace.nameOf(event)} on ${pipe} of ${core}`,
    () => focus.revealEvent(event),
    "link",
  );
}

/** @param {Focus} focus @returns {Content[]} */
function selectionPanel(focus) {
  const { trace, event } = focus;
  if (event < 0)
    return [element("p", "muted", "Click an event in the timeline, or a line in the source.")];
  const { events } = trace;
  const time = (/** @type {number} */ cycles) =>
    `${trace.formatCycles(cycles)} (${formatCount(cycles)} cycles)`;
  /** @type {[string, unknown, () => Content][]} */
  const facts = [
    ["Block", true, () => String(events.block[event])],
    ["Start", true, () => time(events.start[event])],
    ["Queued before", events.queued[event], () => time(events.queued[event])],
    [
      trace.waits.has(event) ? "Held its pipe" : "Busy",
      true,
      () => (trace.isStuck(event) ? "for ever" : time(events.busy[event])),
    ],
    ["Data arrived", events.tail[event], () => `${time(events.tail[event])} later`],
    ["Moved", events.bytes[event], () => formatBytes(events.bytes[event])],
    ["Missed L2", events.l2_miss_bytes[event], () => formatBytes(events.l2_miss_bytes[event])],
    ["Waited for", events.waited_for[event] >= 0, () => eventLink(focus, events.waited_for[event])],
    ["Critical path", true, () => (trace.critical.has(event) ? "yes" : "no")],
  ];
  const rows = facts.filter(([, applies]) => applies).map(([name, , value]) => [name, value()]);
  for (const [depth, line] of trace.stackOf(events.location[event]).entries())
    rows.push([depth === 0 ? "Line" : "Called from", focus.linkTo(line)]);
  const { core, pipe } = trace.data.lanes[trace.laneIndexOf(event)];
  const called = trace.data.analysis.vector_functions.filter(
    ({ index }) =>
      pipe === "V" && trace.data.vector_functions[index].subject === events.subject[event],
  );
  return [
    section(`${trace.nameOf(event)} on ${pipe} of ${core}`, table([], rows)),
    ...called.map((cost) => vectorFunctionSection(focus, cost)),
  ];
}

/** @param {Focus} focus @returns {Content[]} */
function findingsPanel(focus) {
  return focus.trace.data.findings.map((finding) => {
    const rows = finding.locations.flatMap((place) => [
      [
        focus.linkTo(place),
        place.event >= 0
          ? button(place.note || "show", () => focus.revealEvent(place.event), "link")
          : place.note,
      ],
      ...place.callers.map((caller) => [focus.linkTo(caller), "calls it"]),
    ]);
    const times = finding.count > 1 ? ` (${formatCount(finding.count)} times)` : "";
    const made = wideSection(
      `⚠ ${finding.kind} ${finding.severity}${times}`,
      element("p", "", finding.message),
      table([], rows),
      finding.fix && element("p", "", element("b", "", "Fix: "), finding.fix),
    );
    made.children[0].className = finding.severity;
    return made;
  });
}
