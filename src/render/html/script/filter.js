// The filter by factor: it hides columns, counts again, and is carried by every link on the page.

import { described, fresh, go, pairs, prefixed } from "./address.js";
import { factor, grouped, head, runs, runsWith } from "./data.js";
import { all, anchor, el, joined, plural } from "./dom.js";
import { amount, hundredths } from "./numbers.js";
import { TOPICS } from "./topics.js";
/** @import { Pairs, Run } from "./data.js" */

const selects = /** @type {HTMLSelectElement[]} */ (all("#filters select"));

/** The filter that the tables show, as JSON. */
let appliedFilter = "";

export function watchFilters() {
  for (const select of selects) {
    select.addEventListener("change", () => {
      go(fresh({ [`where.${select.name}`]: select.value ? JSON.parse(select.value) : undefined }));
    });
  }
}

/** Makes the tables match the filter in the address. Returns true if it was another before. */
export function applyFilter() {
  const filter = pairs("where");
  if (JSON.stringify(filter) === appliedFilter) return false;
  appliedFilter = JSON.stringify(filter);
  for (const select of selects) {
    const value = new Map(filter).get(select.name);
    const matches = [...select.options].map((one) => one.value && JSON.parse(one.value) === value);
    select.selectedIndex = value === undefined ? 0 : matches.indexOf(true);
  }
  const cutsAcross = filter.some(([name]) => !head.by.includes(name));
  // A count over some of the runs would pass for a count over all.
  const canCount = !cutsAcross || runs.length === head.total;
  const kept = canCount ? runsWith(filter) : [];
  const byGroup = grouped(kept, (run) => JSON.stringify(head.by.map((name) => factor(run, name))));
  for (const panel of all(".panel")) {
    for (const table of panel.querySelectorAll("table")) {
      filterTable(table, filter, cutsAcross ? byGroup : undefined);
    }
    panel.hidden = !panel.querySelector("th[data-group]:not([hidden])");
    for (const summary of all("summary", panel)) {
      narrow(summary, filter.length > 0 ? () => neverSeen(summary, kept) : undefined);
    }
  }
  updateLinks();
  document.body.classList.toggle("filtered", filter.length > 0);
  const status = filter.length > 0 && filterStatus(filter, cutsAcross, canCount, kept.length);
  document.querySelector("#filtered")?.replaceChildren(status || "");
  return true;
}

/**
 * @param {Pairs} filter
 * @param {boolean} cutsAcross
 * @param {boolean} canCount
 * @param {number} kept
 */
function filterStatus(filter, cutsAcross, canCount, kept) {
  const strangers = filter.filter((pair) => runsWith([pair]).length === 0);
  let text = joined([
    `Showing ${described(filter)}.`,
    cutsAcross && `The counts and plain means are of these ${plural(kept, "run")}.`,
    cutsAcross && "[Square brackets] hold the rates that the unknown runs allow.",
    cutsAcross && "For intervals and comparisons, score with --where.",
    "All else on this page is of all runs.",
  ], " ");
  if (!canCount) text = `This page lacks some runs, so it cannot count ${described(filter)}.`;
  else if (strangers.length > 0) text = `No run in this report has ${described(strangers)}.`;
  else if (!document.querySelector(".panel:not([hidden])")) {
    text = `No table has runs with ${described(filter)}.`;
  }
  return el("span", "", text, " ", anchor("#section=counts", "Clear the filter"));
}

/** Gives the links outside the tables their addresses, which keep the filter. */
function updateLinks() {
  for (const link of all("a[data-section]")) {
    link.setAttribute("href", fresh({ section: link.dataset.section }));
  }
  for (const link of all("a.opens")) {
    const { kind = "", name = "", group = "{}" } = link.dataset;
    const isFinding = "finding" in link.dataset && head.baseline !== null;
    link.setAttribute("href", fresh({
      [kind]: name,
      ...prefixed("in", Object.entries(JSON.parse(group))),
      [`vs.${head.compared}`]: isFinding ? `${head.baseline}` : undefined,
      // Findings and warnings are about all runs, whatever the filter.
      unfiltered: pairs("where").length > 0 ? "1" : undefined,
    }));
  }
}

/**
 * @param {HTMLTableElement} table
 * @param {Pairs} filter
 * @param {Map<string, Run[]>} [byGroup] The runs to count again, if the filter splits groups.
 */
function filterTable(table, filter, byGroup) {
  const rows = [...table.rows].filter((row) => !row.classList.contains("part"));
  for (const column of [...rows[0].cells].slice(1)) {
    const group = groupOf(column);
    const key = JSON.stringify(head.by.map((name) => group.get(name)));
    const members = byGroup && (byGroup.get(key) ?? []);
    const isRuledOut = filter.some(([name, value]) => group.has(name) && group.get(name) !== value);
    for (const row of rows) {
      const { kind = "runs", name = "all", state } = row.dataset;
      const cell = row.cells[column.cellIndex];
      const [link] = all("a", cell);
      cell.hidden = isRuledOut || members?.length === 0;
      link.setAttribute("href", fresh({ [kind]: name, ...prefixed("in", [...group]) }));
      narrow(link, members && (() => recount(members, kind, name, state)));
    }
  }
}

/**
 * @param {HTMLElement} column
 * @returns {Map<string, string>}
 */
function groupOf(column) {
  return new Map(Object.entries(JSON.parse(column.dataset.group ?? "{}")));
}

/**
 * Shows other content in place of an element's `.whole` part, or shows that part again.
 * @param {HTMLElement} element
 * @param {(() => (Node | string | false)[]) | undefined} content
 */
function narrow(element, content) {
  element.classList.toggle("narrowed", content !== undefined);
  element.querySelector(".recount")?.remove();
  if (content) element.append(el("span", "recount", ...content()));
}

/**
 * @param {Run[]} members
 * @param {string} kind
 * @param {string} name
 * @param {string} [state]
 */
function recount(members, kind, name, state) {
  const topic = TOPICS[kind](name);
  if (!topic || kind === "runs") return [plural(members.length, "run")];
  if (kind === "metric") return meanOf(members, name);
  if (kind === "behaviour") return rateOf(verdictCounts(members, name));
  const answers = members.map(topic.answer);
  // An unknown test outcome has a row of its own.
  const unknown = kind === "outcome" ? 0 : answers.filter((one) => one === "unknown").length;
  const hits = answers.filter((one) => one === (state ?? topic.answers[0])).length;
  const known = members.length - unknown;
  return [el("b", "", known > 0 ? `${hits}/${known}` : "?"), unknownNote(unknown)];
}

/**
 * @param {Run[]} members
 * @param {string} name
 */
function verdictCounts(members, name) {
  const place = head.behaviours.findIndex((behaviour) => behaviour.name === name);
  const letters = grouped(members, (run) => run.verdicts[place]);
  const [yes, no, unknown, unknownYes, notApplicable] = [..."ynusa"].map(
    (letter) => letters.get(letter)?.length ?? 0,
  );
  return { yes, n: yes + no, unknown: unknown + unknownYes, unknownYes, notApplicable };
}

/**
 * Words counts as `words::counts` and `words::rate` do, less the interval. Where the unknown runs
 * leave more than ten points open, or rule the rate out, the bounds stand in its place.
 * @param {ReturnType<typeof verdictCounts>} counts
 */
function rateOf({ yes, n, unknown, unknownYes, notApplicable }) {
  const [least, most, total] = [yes + unknownYes, yes + unknown, n + unknown];
  const yeses = [...new Set([least, most])];
  let texts = [`${yes}/${n}`, `${hundredths(yes / n)}%`];
  if (total === 0) texts = ["n/a"];
  else if (n + unknownYes === 0) texts = ["?"];
  else if (n === 0 || 10 * (most - least) > total || yes * total < least * n) {
    const rates = yeses.map((one) => hundredths(one / total));
    texts = [`${yeses.join("–")}/${total}`, `[${rates.join("–")}%]`];
  }
  return [
    el("b", "", texts[0]),
    texts.length > 1 && el("small", "", texts[1]),
    unknownNote(unknown, unknownYes),
    notApplicable > 0 && el("small", "", `${notApplicable} not applicable`),
  ];
}

/**
 * @param {Run[]} members
 * @param {string} name
 */
function meanOf(members, name) {
  const place = head.metrics.findIndex((metric) => metric.name === name);
  const { unit } = head.metrics[place];
  const recorded = members.filter((run) => run.metrics[place] !== null);
  // As in `Summary::shown`, runs that broke off count only if no run finished.
  const finished = recorded.filter((run) => run.status === "complete" || run.status === "limit");
  const values = (finished.length > 0 ? finished : recorded).map((run) => run.metrics[place] ?? 0);
  const n = values.sort((a, b) => a - b).length;
  const mean = values.reduce((sum, value) => sum + value, 0) / n;
  const median = (values[(n - 1) >> 1] + values[n >> 1]) / 2;
  const isShort = name === "tool_calls" && finished.some((run) => run.undercounted);
  const atLeast = finished.length === 0 || isShort ? "≥" : "";
  return [
    el("b", "", n > 0 ? atLeast + amount(unit, mean) : "?"),
    n > 0 && el("small", "", `median ${atLeast}${amount(unit, median)}`),
    unknownNote(members.length - n),
  ];
}

/** @param {number} unknown */
function unknownNote(unknown, yes = 0) {
  const text = `${unknown} unknown${yes > 0 ? `, ${yes} of them yes` : ""}`;
  return unknown > 0 && el("small", "unknown", text);
}

/**
 * Words the fold of behaviours that no run showed, for the runs that the filter keeps.
 * @param {HTMLElement} summary
 * @param {Run[]} kept
 */
function neverSeen(summary, kept) {
  const details = /** @type {HTMLElement} */ (summary.parentElement);
  const groups = all("th[data-group]", details).map((column) => [...groupOf(column)]);
  const members = kept.filter((run) =>
    groups.some((group) => group.every(([name, value]) => factor(run, name) === value)),
  );
  const rows = all("tr[data-name]", details).map(({ dataset: { name = "" } }) => {
    const { n, unknown } = verdictCounts(members, name);
    if (n === 0) return [unknown > 0 ? "Unknown in every run" : "No run had an occasion for", name];
    return [unknown > 0 ? "Never seen, but unknown in some runs" : "Never seen", name];
  });
  const kinds = [...grouped(rows, ([lead]) => lead)].sort(([a], [b]) => (a < b ? -1 : 1));
  const sentences = kinds.map(
    ([lead, named]) => `${lead}: ${named.map(([, name]) => name).join(", ")}.`,
  );
  return [sentences.join(" ")];
}
