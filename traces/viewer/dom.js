// Makes the page's elements. Text only ever enters the page as text nodes.
"use strict";

/** @typedef {Node | string} Content */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {Content[]} children
 */
function element(tag, className = "", ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} text @param {() => void} action */
function button(text, action, className = "") {
  const made = element("button", className, text);
  made.addEventListener("click", action);
  return made;
}

/** @param {string[]} headings @param {Content[][]} rows */
function table(headings, rows) {
  const made = element("table");
  if (headings.length > 0)
    made.append(element("tr", "", ...headings.map((h) => element("th", "", h))));
  for (const row of rows)
    made.append(element("tr", "", ...row.map((cell) => element("td", "", cell))));
  return made;
}

/** @param {string} heading @param {Content[]} children */
function section(heading, ...children) {
  return element("div", "", element("h2", "", heading), ...children);
}

/** A section that takes a row of the panel for itself.
 * @param {string} heading @param {Content[]} children */
function wideSection(heading, ...children) {
  return Object.assign(section(heading, ...children), { className: "wide" });
}

/** A section that takes what is left of a row, and cuts its lines to fit.
 * @param {string} heading @param {Content[]} children */
function fillingSection(heading, ...children) {
  return Object.assign(section(heading, ...children), { className: "filling" });
}

/** A sentence with `code` between backticks. @param {string} text */
function sentence(text) {
  const parts = text.split("`").map((part, i) => (i % 2 ? element("code", "", part) : part));
  return element("li", "", ...parts);
}

/** @param {number} share */
function bar(share, text = formatShare(share)) {
  const made = element("span", "bar", text);
  made.style.setProperty("--share", `${share * 100}%`);
  return made;
}

/** @param {number} share */
function formatShare(share) {
  return `${(share * 100).toFixed(1)}%`;
}

/** @param {number} count */
function formatCount(count) {
  return Math.round(count).toLocaleString("en-US");
}

/** @param {number} bytes */
function formatBytes(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @param {number} microseconds */
function formatTime(microseconds) {
  if (Math.abs(microseconds) < 1) return `${Number((microseconds * 1000).toPrecision(3))} ns`;
  return `${Number(microseconds.toPrecision(4))} µs`;
}

/** @param {string} path */
function baseName(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}
