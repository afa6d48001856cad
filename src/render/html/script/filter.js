// The filter by factor, and the links that carry it.

import { factor, grouped, head, runsWith } from "./data.js";
import { el, joined, plural } from "./dom.js";
import { TOPICS } from "./topics.js";
/** @import { Pairs, Run } from "./data.js" */

export const selects = [...document.querySelectorAll("select")];

/** The filter that the tables show, as JSON. */
let appliedFilter = "";

/** Hides the columns that the filter rules out, and counts again in those that it cuts across. */
export function applyFilter() {
  const filter = chosenFilter();
  if (JSON.stringify(filter) === appliedFilter) return;
  appliedFilter = JSON.stringify(filter);
  const cutsAcross = filter.some(([name]) => !head.by.includes(name));
  const kept = runsWith(filter);
  const byGroup = grouped(kept, (run) => JSON.stringify(head.by.map((name) => factor(run, name))));
  for (const table of document.querySelectorAll("table")) filterTable(table, filter, cutsAcross ? byGroup : undefined);
  for (const panel of document.querySelectorAll("div.panel")) {
    panel.toggleAttribute("hidden", !panel.querySelector("th[data-group]:not([hidden])"));
  }
  for (const link of document.querySelectorAll("a.opens")) {
    const { kind = "", name = "", group = "{}" } = /** @type {HTMLElement} */ (link).dataset;
    // Findings and warnings are about all runs, whatever the filter.
    link.setAttribute("href", address([[kind, name]], Object.entries(JSON.parse(group)), []));
  }
  const status = [
    `Showing ${filter.map(([name, value]) => `${name} = ${value}`).join(", ")}.`,
    document.querySelector(".panel:not([hidden])") ? "" : "No table has such runs.",
    cutsAcross ? `The counts are of these ${plural(kept.length, "run")}; for their intervals and comparisons, score with --where.` : "",
    "Findings and figures are of all runs.",
  ];
  document.querySelector("#filtered")?.replaceChildren(filter.length > 0 ? el("span", "", joined(status, " ")) : "");
}

/**
 * @param {HTMLTableElement} table
 * @param {Pairs} filter
 * @param {Map<string, Run[]>} [byGroup] The runs to count again, if the filter splits groups.
 */
function filterTable(table, filter, byGroup) {
  const rows = [...table.rows].filter((row) => !row.classList.contains("part"));
  for (const column of [...rows[0].cells].slice(1)) {
    const group = new Map(Object.entries(JSON.parse(column.dataset.group ?? "{}")));
    const members = byGroup && (byGroup.get(JSON.stringify(head.by.map((name) => group.get(name)))) ?? []);
    const isRuledOut = filter.some(([name, value]) => group.has(name) && group.get(name) !== value);
    for (const row of rows) {
      const { kind = "runs", name = "all", state } = row.dataset;
      const cell = row.cells[column.cellIndex];
      const link = /** @type {HTMLAnchorElement} */ (cell.querySelector("a"));
      cell.hidden = isRuledOut || members?.length === 0;
      link.setAttribute("href", address([[kind, name]], [...group], filter));
      link.classList.toggle("narrowed", members !== undefined);
      link.querySelector(".recount")?.remove();
      if (members) link.append(recount(members, kind, name, state));
    }
  }
}

/**
 * @param {Run[]} members
 * @param {string} kind
 * @param {string} name
 * @param {string} [state]
 */
function recount(members, kind, name, state) {
  const topic = TOPICS[kind](name);
  if (!topic || kind === "runs") return el("span", "recount", plural(members.length, "run"));
  const answers = members.map(topic.answer);
  // An unknown test outcome has a row of its own.
  const unknown = kind === "outcome" ? 0 : answers.filter((answer) => answer === "unknown").length;
  const hits = answers.filter((answer) => answer === (state ?? topic.answers[0])).length;
  const known = members.length - unknown;
  const value = kind === "metric" ? plural(known, "run") : `${hits}/${known}`;
  return el("span", "recount", known > 0 && el("b", "", value), unknown > 0 && el("small", "unknown", `${unknown} unknown`));
}

/** Goes to the page itself, with the filter that is chosen. */
export function leave() {
  // An empty fragment would scroll to the top.
  location.hash = chosenFilter().length > 0 ? address([]) : "all";
}

/** @returns {Pairs} */
export function chosenFilter() {
  return selects.filter((select) => select.value).map((select) => [select.name, JSON.parse(select.value)]);
}

/**
 * @param {Pairs} topic
 * @param {Pairs} group
 * @param {Pairs} filter
 */
function address(topic, group = [], filter = chosenFilter()) {
  const params = new URLSearchParams(topic);
  for (const [name, value] of group) params.set(`in.${name}`, value);
  for (const [name, value] of filter) params.set(`where.${name}`, value);
  return `#${params}`;
}
