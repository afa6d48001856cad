// Starts the page. All its state is in the address, so that any view can be linked to.

import { notice } from "./dom.js";
import { drawer, openDrawer, showList, showRun } from "./drawer.js";
import { applyFilter, leave, selects } from "./filter.js";
import { TOPICS } from "./topics.js";

document.body.classList.add("live");
addEventListener("hashchange", show);
addEventListener("beforeprint", unfoldFindings);
// Escape shuts the drawer without changing the address.
drawer.addEventListener("cancel", leave);
drawer.addEventListener("click", (event) => event.clientX < drawer.offsetLeft && event.target === drawer && leave());
for (const select of selects) select.addEventListener("change", leave);
show();

/** Makes the page match its address. */
function show() {
  const params = new URLSearchParams(location.hash.slice(1));
  const isSection = document.getElementById(location.hash.slice(1) || "-") !== null;
  if (!isSection) {
    for (const select of selects) {
      const value = params.get(`where.${select.name}`);
      select.selectedIndex = Math.max(0, [...select.options].findIndex((one) => one.value && JSON.parse(one.value) === value));
    }
  }
  applyFilter();
  const kind = Object.keys(TOPICS).find((known) => params.has(known));
  const topic = kind === undefined ? undefined : TOPICS[kind](params.get(kind) ?? "");
  const id = params.get("run");
  if (id !== null) showRun(id, topic, params);
  else if (topic) showList(topic, params);
  else if (kind) openDrawer("Not in this report", [notice(`This report has no ${kind} “${params.get(kind)}”.`)]);
  else drawer.close();
}

/** Paper cannot be unfolded, so it gets every finding that shows a difference. */
function unfoldFindings() {
  for (const fold of document.querySelectorAll("#findings details:not(.open-questions):not([open])")) {
    fold.setAttribute("open", "");
    addEventListener("afterprint", () => fold.removeAttribute("open"), { once: true });
  }
}
