// Runs on Bun: records which functions a greeting and tasks use, so that the build can lay their bytecode out together.
// The profile goes by each function's syntax, so an old one only loses some of its effect. Record it before a release:
//   npm run build && node scripts/bun.mjs scripts/record-order.mjs
import { writeFileSync } from "node:fs";
import { configureModel, SKIFF } from "../bench/agents.mjs";
import { playTask, sourceTree } from "../bench/task.mjs";
import { createWorld } from "../bench/world.mjs";

using world = createWorld(SKIFF, { files: sourceTree(200) });
world.env.BUN_BYTECODE_ORDER_OUT = world.path("~/order");

/** The window is so small that the task is both folded and summarized. */
function playInSmallWindow() {
  configureModel(world, { limit: { context: 20_000, output: 2000 } });
  return playTask(world, 600);
}

const lines = new Set();
for (const play of [() => world.play([], SKIFF.run("hi")), () => playTask(world, 150), playInSmallWindow]) {
  await play();
  // Lines that start with K or N list what was not used, and are most of the file.
  for (const line of world.read("~/order").match(/^[^KN\n].*/gm)) lines.add(line);
}
writeFileSync(new URL("bytecode.order", import.meta.url), `${[...lines].join("\n")}\n`);
