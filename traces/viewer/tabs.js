// The row of tabs under the timeline.
"use strict";

class Tabs {
  /** @param {Focus} focus @param {Comparison | null} comparison @param {Trace[]} traces */
  constructor(focus, comparison, traces) {
    const watched = new WatchPanel(focus);
    /** A panel with nothing to show has no tab. @type {Record<string, () => Content[]>} */
    this.panels = {
      Changes: () => (comparison ? comparisonPanel(focus, comparison, traces) : []),
      Findings: () => findingsPanel(focus),
      Watched: () => watched.content(),
      "Critical path": () => criticalPathPanel(focus),
      Pipes: () => pipesPanel(focus),
      Traffic: () => trafficPanel(focus),
      Cores: () => coresPanel(focus),
      Memory: () => memoryPanel(focus),
      "Vector functions": () => vectorFunctionsPanel(focus),
      Selection: () => selectionPanel(focus),
    };
    this.open = "";
    focus.on("trace", () => this.startOver());
    focus.on("event", () => this.show(focus.event >= 0 ? "Selection" : this.open));
  }

  startOver() {
    const names = Object.keys(this.panels).filter((name) => this.panels[name]().length > 0);
    byId("tabs").replaceChildren(...names.map((name) => button(name, () => this.show(name))));
    this.show(names.includes(this.open) ? this.open : names[0]);
  }

  /** @param {string} name */
  show(name) {
    this.open = name;
    for (const tab of byId("tabs").children) {
      tab.setAttribute("role", "tab");
      tab.setAttribute("aria-selected", String(tab.textContent === name));
    }
    byId("panel").replaceChildren(...this.panels[name]());
  }
}
