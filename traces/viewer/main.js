// Loads the traces, and connects the views.
"use strict";

/** @param {Trace} trace @param {Comparison | null} comparison */
function showHeading({ data }, comparison) {
  document.title = `${data.kernel} · tla-sim`;
  byId("title").textContent = data.kernel;
  byId("facts").textContent = [
    `${data.finished ? "predicted" : "stopped after"} ${formatTime(data.time_us)}`,
    `${formatCount(data.cycles)} cycles`,
    `${data.block_num} ${data.block_num === 1 ? "block" : "blocks"}`,
    data.chip.name,
  ].join(" · ");
  const news = data.analysis.summary.filter((text) => !text.startsWith(`${data.kernel} takes `));
  const sentences = [...(comparison?.summary ?? []), ...news, data.window.note];
  byId("summary").replaceChildren(...sentences.filter(Boolean).map(sentence));
}

/** @param {Focus} focus @param {Trace[]} traces */
function connectTraceSwitch(focus, traces) {
  const buttons = traces.map((trace, side) =>
    button(`${side === 0 ? "Before" : "After"}: ${trace.data.label}`, () => focus.showTrace(trace)),
  );
  byId("traces").append(buttons[0], " ", buttons[1]);
  focus.on("trace", () =>
    buttons.forEach((made, side) =>
      made.setAttribute("aria-pressed", String(traces[side] === focus.trace)),
    ),
  );
}

/** @param {Focus} focus */
function connectSearch(focus) {
  const search = /** @type {HTMLInputElement} */ (byId("search"));
  const run = () => focus.setMatches(search.value ? focus.trace.search(search.value) : null);
  search.addEventListener("input", run);
  search.addEventListener("keydown", (key) => {
    if (key.key !== "Enter") return;
    run();
    focus.revealNextMatch(key.shiftKey ? -1 : 1);
  });
  focus.on("matches", () => {
    byId("matches").textContent = focus.matches
      ? `${formatCount(focus.matches.total)} events; N: next`
      : "";
  });
}

/** @param {Timeline} timeline */
function connectTheme(timeline) {
  const classes = document.documentElement.classList;
  classes.toggle("dark", matchMedia("(prefers-color-scheme: dark)").matches);
  byId("theme").addEventListener("click", () => timeline.change(() => classes.toggle("dark")));
}

async function openPage() {
  /** @type {PageData} */
  const page = JSON.parse(byId("data").textContent ?? "");
  const traces = await Promise.all(page.traces.map(Trace.load));
  const focus = new Focus(traces[traces.length - 1]);
  // The heading comes first, since its height decides how many lanes fit.
  focus.on("trace", () => showHeading(focus.trace, page.comparison));
  new Tabs(focus, page.comparison, traces);
  new SourcePane(focus);
  const timeline = new Timeline(focus);
  connectSearch(focus);
  connectTheme(timeline);
  if (traces.length > 1) connectTraceSwitch(focus, traces);
  focus.showTrace(focus.trace);
  return timeline;
}

/** Tests and benchmarks wait for this. */
const opened = openPage();
opened.catch(
  (error) => (byId("title").textContent = `This browser cannot show the trace: ${error}`),
);
