// Writes a small experiment as Claude Code streams it, with markup wherever a run can hold text.

import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** A condition's name, and so a folder's. */
export const FOLDER = `<img src=x onerror="alert(1)">&#%+'`;
export const COMMAND = `python3 -m pytest -k '</script><script>alert(2)</script><!--<img src=y onerror=alert(3)>'`;
export const ADDED = `<input aria-label="size" onfocus="alert(4)" autofocus>`;

/**
 * In `base` no run of four runs the tests. In `FOLDER` three of five do and one does not; the fifth
 * does, and then breaks off. Odd runs use one model, and even runs another.
 * @param {string} root
 */
export function writeRuns(root) {
  for (const repeat of [1, 2, 3, 4]) {
    writeRun(join(root, "base"), repeat, { runsTests: false, ends: true });
    writeRun(join(root, FOLDER), repeat, { runsTests: repeat < 4, ends: true });
  }
  writeRun(join(root, FOLDER), 5, { runsTests: true, ends: false });
}

/**
 * @param {string} folder
 * @param {number} repeat
 * @param {{runsTests: boolean, ends: boolean}} script
 */
function writeRun(folder, repeat, { runsTests, ends }) {
  const model = repeat % 2 === 1 ? "model-odd" : "model-even";
  const usage = { input_tokens: 1000 + repeat + folder.length, output_tokens: 50 };
  /** @type {(id: string, block: object) => object} */
  const says = (id, block) => ({ type: "assistant", message: { id, role: "assistant", model, usage, content: [block] } });
  const result = { type: "tool_result", tool_use_id: "call", content: "===== 3 passed in 0.10s =====" };
  const tests = [
    says("first", { type: "tool_use", id: "call", name: "Bash", input: { command: COMMAND } }),
    { type: "user", message: { role: "user", content: [result] } },
  ];
  const end = [
    says("last", { type: "text", text: "The field is there now." }),
    { type: "result", subtype: "success", is_error: false, duration_ms: 9000 * repeat, total_cost_usd: repeat / 10, usage },
  ];
  const start = { type: "system", subtype: "init", cwd: "/app", model, tools: ["Bash"], claude_code_version: "2.1.310" };
  const events = [start, ...(runsTests ? tests : []), ...(ends ? end : [])];
  const lines = events.map((event) => `${JSON.stringify({ ...event, session_id: `${folder.length}-${repeat}` })}\n`);
  const diff = ["diff --git a/a.html b/a.html", "--- a/a.html", "+++ b/a.html", "@@ -1 +1,2 @@", " <h1>Size</h1>", `+${ADDED}`];
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, `run-${repeat}.jsonl`), lines.join(""));
  writeFileSync(join(folder, `run-${repeat}.diff`), `${diff.join("\n")}\n`);
}
