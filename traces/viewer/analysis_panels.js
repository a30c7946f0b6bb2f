// The panels that show tla-view's analysis as tables.
"use strict";

const MOST_LINES = 30;

/** @param {Focus} focus @returns {Content[]} */
function criticalPathPanel(focus) {
  const { trace } = focus;
  const { by_pipe: pipes, by_line: lines } = trace.data.analysis.critical_path;
  const cost = (/** @type {{ share: number, cycles: number, pipe: string }} */ part) => [
    bar(part.share),
    trace.formatCycles(part.cycles),
    part.pipe,
  ];
  return [
    section("By pipe", table(["Share", "Time", "Pipe"], pipes.map(cost))),
    fillingSection(
      "By line",
      table(
        ["Share", "Time", "Pipe", "Line"],
        lines.slice(0, MOST_LINES).map((line) => [...cost(line), focus.linkTo(line)]),
      ),
    ),
  ];
}

/** @param {Focus} focus @returns {Content[]} */
function pipesPanel(focus) {
  const rows = focus.trace.data.analysis.pipes.map((pipe) => [
    `${pipe.core} ${pipe.pipe}`,
    bar(pipe.busy_share),
    pipe.stalls
      .filter(({ share }) => share >= 0.0005)
      .map(({ cause, share }) => `${cause} ${formatShare(share)}`)
      .join(", "),
  ]);
  return [wideSection("The average core", table(["Pipe", "Busy", "Otherwise"], rows))];
}

/** @param {Focus} focus @returns {Content[]} */
function trafficPanel(focus) {
  const { trace } = focus;
  const { routes, l2, roofline } = trace.data.analysis;
  const traffic = routes.map((route) => [
    route.route,
    formatCount(route.count),
    formatBytes(route.bytes),
    formatCount(route.gb_per_s),
  ]);
  const limits = roofline.limits.map(({ resource, cycles, share }) => [
    resource,
    trace.formatCycles(cycles),
    bar(share),
  ]);
  return [
    section(
      "Routes",
      table(["Route", "Copies", "Bytes", "GB/s"], traffic),
      l2.hit_rate === null ? "" : element("p", "", `L2 hit rate: ${formatShare(l2.hit_rate)}`),
    ),
    section(
      `${formatShare(roofline.share)} of the roofline`,
      table(["Resource", "Needs at least", "Of the run"], limits),
      element(
        "p",
        "",
        `${roofline.tflops.toFixed(1)} TFLOP/s, and ${formatCount(roofline.hbm_gb_per_s)} GB/s of HBM`,
      ),
    ),
  ];
}

/** @param {Focus} focus @returns {Content[]} */
function coresPanel(focus) {
  const { trace } = focus;
  return trace.data.analysis.balance.map((kind) =>
    section(
      `${kind.cores_used} of ${kind.cores_on_chip} ${kind.core} cores, ${formatShare(kind.imbalance)} imbalance`,
      table(
        ["Core", "Blocks", "Busiest pipe", "Ends at"],
        kind.cores.map((core) => [
          core.core,
          String(core.blocks),
          bar(core.busy_cycles / trace.data.cycles, trace.formatCycles(core.busy_cycles)),
          trace.formatCycles(core.end),
        ]),
      ),
    ),
  );
}

/** @param {Focus} focus @param {Analysis["vector_functions"][number]} cost */
function vectorFunctionSection(focus, cost) {
  const { trace } = focus;
  const code = trace.data.vector_functions[cost.index].code.map((step) => {
    const [line] = trace.stackOf(step.location);
    return [
      element("code", step.spill ? "error" : "", "  ".repeat(step.depth) + step.text),
      step.port,
      String(Number(step.issue_cycles.toFixed(2))),
      String(step.latency_cycles),
      bar(step.live / 32, String(step.live)),
      line ? focus.linkTo({ ...line, text: "" }) : "",
    ];
  });
  const conflicts = cost.conflicts.map(({ buffers, cycles }) =>
    element(
      "p",
      "",
      `Bank conflicts between ${buffers.join(" and ")}: ${trace.formatCycles(cycles)}`,
    ),
  );
  return wideSection(
    trace.subjects[trace.data.vector_functions[cost.index].subject],
    element("p", "", focus.linkTo(cost)),
    element(
      "p",
      "",
      `${formatCount(cost.calls)} calls of ${trace.formatCycles(cost.cycles / Math.max(cost.calls, 1))} each, ` +
        `${cost.issue_rate.toFixed(2)} instructions a cycle. It uses ${cost.vector_registers} vector and ` +
        `${cost.mask_registers} mask registers, with ${cost.spills} spills and reloads.`,
    ),
    ...conflicts,
    table(["Instruction", "Port", "Issue cycles", "Latency", "Live registers", "Line"], code),
  );
}

/** @param {Focus} focus @returns {Content[]} */
function vectorFunctionsPanel(focus) {
  return focus.trace.data.analysis.vector_functions.map((cost) =>
    vectorFunctionSection(focus, cost),
  );
}

/** @param {Focus} focus @param {Comparison} comparison @param {Trace[]} traces @returns {Content[]} */
function comparisonPanel(focus, comparison, traces) {
  const times = (/** @type {[number, number]} */ cycles) => {
    const [before, after] = cycles.map((count, side) => count / traces[side].data.chip.clock_mhz);
    const arrow = after > before ? "▲ +" : after < before ? "▼ −" : "";
    return [formatTime(before), formatTime(after), arrow + formatTime(Math.abs(after - before))];
  };
  const pipes = comparison.by_pipe.map((pipe) => [
    pipe.pipe,
    ...times(pipe.cycles),
    pipe.busy_share.map(formatShare).join(" → "),
  ]);
  const lines = comparison.by_line.slice(0, MOST_LINES).map((change) => {
    const side = change.lines[1] ? 1 : 0;
    const line = change.lines[side];
    const link = line ? focus.linkTo(line) : element("span");
    // The line is one of that trace, which must be on show before the link selects it.
    link.addEventListener(
      "click",
      () => focus.trace !== traces[side] && focus.showTrace(traces[side]),
      true,
    );
    return [change.pipe, ...times(change.cycles), change.count.map(formatCount).join(" → "), link];
  });
  return [
    section("Critical path by pipe", table(["Pipe", "Before", "After", "Change", "Busy"], pipes)),
    section(
      "Critical path by line",
      table(["Pipe", "Before", "After", "Change", "Events", "Line"], lines),
    ),
  ];
}
