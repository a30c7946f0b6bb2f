// What the user is looking at. The views change it, and each redraws when it changes.
"use strict";

/** @typedef {"trace" | "event" | "line" | "matches" | "reveal"} FocusChange */

class Focus {
  /** @param {Trace} trace */
  constructor(trace) {
    this.trace = trace;
    this.event = -1;
    /** @type {SourceLine | null} */
    this.line = null;
    /** The events that stand out from the rest. @type {Coverage | null} */
    this.matches = null;
    this.changes = new EventTarget();
  }

  /** @param {FocusChange} change @param {() => void} listener */
  on(change, listener) {
    this.changes.addEventListener(change, listener);
  }

  /** @param {FocusChange} change */
  announce(change) {
    this.changes.dispatchEvent(new Event(change));
  }

  /** @param {Trace} trace */
  showTrace(trace) {
    Object.assign(this, { trace, event: -1, line: null, matches: null });
    this.announce("trace");
    this.announce("matches");
  }

  /** @param {number} event -1 for none */
  selectEvent(event) {
    this.event = event;
    this.announce("event");
    this.showLine(this.trace.stackOf(this.trace.events.location[event])[0] ?? null);
  }

  /** Selects the event, and moves the timeline to it. @param {number} event */
  revealEvent(event) {
    this.selectEvent(event);
    this.announce("reveal");
  }

  /** @param {SourceLine | null} line */
  showLine(line) {
    this.line = line;
    this.announce("line");
  }

  /** Shows the line, and makes its events stand out. @param {SourceLine} line */
  selectLine(line) {
    this.showLine(line);
    this.setMatches(this.trace.eventsOfLine(line));
  }

  /** @param {Coverage | null} matches */
  setMatches(matches) {
    this.matches = matches;
    this.announce("matches");
  }

  /** Steps through the matches, lane by lane. @param {number} step 1 or -1 */
  revealNextMatch(step) {
    if (!this.matches?.total) return;
    const count = this.trace.events.start.length;
    let event = this.event < 0 && step < 0 ? 0 : this.event;
    do event = (event + step + count) % count;
    while (!this.matches.has(event));
    this.revealEvent(event);
  }

  /** A link that selects the line. @param {SourceLine} line */
  linkTo(line) {
    if (!line.line) return element("span", "muted", "no source line");
    const link = button(`${baseName(line.file)}:${line.line}`, () => this.selectLine(line), "link");
    return element("span", "", link, " ", element("code", "", line.text));
  }
}
