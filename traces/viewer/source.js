// The source pane: each line with its time, linked both ways with the timeline.
"use strict";

class SourcePane {
  /** @param {Focus} focus */
  constructor(focus) {
    this.focus = focus;
    this.files = /** @type {HTMLSelectElement} */ (byId("files"));
    this.code = byId("code");
    this.files.addEventListener("change", () => this.showFile());
    focus.on("trace", () => this.startOver());
    focus.on("line", () => this.markLine(focus.line));
  }

  startOver() {
    const { sources, findings, analysis } = this.focus.trace.data;
    this.files.replaceChildren(...sources.map(({ path }) => new Option(baseName(path), path)));
    this.showFile();
    this.markLine(findings[0]?.locations[0] ?? analysis.bound);
  }

  showFile() {
    const { trace } = this.focus;
    const file = this.files.value;
    const inFile = (/** @type {SourceLine} */ line) => line.file === file;
    const costs = new Map(
      trace.data.analysis.lines.filter(inFile).map((cost) => [cost.line, cost]),
    );
    const faulty = trace.data.findings.flatMap(({ locations }) => locations.filter(inFile));
    const rows = document.createDocumentFragment();
    for (const [index, text] of (trace.sourceLines[this.files.selectedIndex] ?? []).entries()) {
      const isFaulty = faulty.some(({ line }) => line === index + 1);
      const row = element(
        "div",
        isFaulty ? "line faulty" : "line",
        element("span", "number", `${isFaulty ? "⚠" : ""}${index + 1}`),
        element("span", "cost"),
        text,
      );
      const cost = costs.get(index + 1);
      if (cost) this.addCost(row, cost);
      rows.append(row);
    }
    this.code.replaceChildren(rows);
  }

  /** @param {HTMLElement} row @param {Analysis["lines"][number]} cost */
  addCost(row, cost) {
    const { trace } = this.focus;
    const share = cost.inclusive_critical_cycles / Math.max(trace.data.cycles, 1);
    const cell = /** @type {HTMLElement} */ (row.children[1]);
    cell.textContent = `${share >= 0.0005 ? formatShare(share) : ""} ${cost.pipe.padEnd(4)}`;
    cell.style.setProperty("--share", `${share * 100}%`);
    row.classList.add("ran");
    row.title =
      `${trace.formatCycles(cost.inclusive_critical_cycles)} on the critical path. Over all cores: ` +
      `${formatCount(cost.count)} events, busy ${trace.formatCycles(cost.busy_cycles)}, ` +
      `waiting ${trace.formatCycles(cost.stall_cycles)}`;
    row.addEventListener("click", () => this.focus.selectLine(cost));
  }

  /** @param {SourceLine | null} line */
  markLine(line) {
    this.code.querySelector(".chosen")?.classList.remove("chosen");
    if (!line?.line) return;
    if (this.files.value !== line.file) {
      this.files.value = line.file;
      this.showFile();
    }
    const row = this.code.children[line.line - 1];
    if (!(row instanceof HTMLElement)) return;
    row.classList.add("chosen");
    const top = row.offsetTop - this.code.scrollTop;
    if (top < 0 || top > this.code.clientHeight - row.offsetHeight)
      this.code.scrollTop = row.offsetTop - this.code.clientHeight / 2;
  }
}
