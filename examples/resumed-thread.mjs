// One conversation about this directory, a turn for each start of this program.
//   node resumed-thread.mjs thread.json "What does this project do?"
//   node resumed-thread.mjs thread.json "And how is that tested?"
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { Pool } from "skiff";

const [file, prompt] = process.argv.slice(2);
if (!file || !prompt) throw new Error("Give the file that keeps the thread's state, and a prompt.");

/** @type {import("skiff").ThreadState} */
const state = existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : { directory: "." };
const thread = new Pool().thread({
  ...state,
  onPermission: ({ permission }) => (["read", "grep", "glob"].includes(permission) ? "once" : { reject: "Only read." }),
  onEvent(event) {
    if (event.type === "text") process.stdout.write(event.text);
    if (event.type === "tool" && event.status === "running") console.error(`· ${event.name}`);
  },
});
try {
  await thread.send(prompt);
  console.log();
} finally {
  writeFileSync(file, JSON.stringify(thread.state));
}
