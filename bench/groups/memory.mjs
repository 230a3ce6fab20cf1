// Whether memory follows what requests carry rather than the session's age, and how fast the store grows.
import { randomBytes } from "node:crypto";
import { statSync } from "node:fs";
import { configureModel } from "../agents.mjs";
import { playTask, sourceTree } from "../task.mjs";
import { check, createWorld } from "../world.mjs";

export const name = "memory";
export const alone = true;

/** Small enough for a long task to be both folded and summarized. */
const CONTEXT = 64_000;
const STORE = "~/.local/share/skiff/sessions.db";

function worldWith(skiff, files, model) {
  const world = createWorld(skiff, { files });
  configureModel(world, model);
  return world;
}

async function longTask(skiff, steps) {
  using world = worldWith(skiff, sourceTree(steps / 3), { limit: { context: CONTEXT, output: 8000 } });
  const { megabytes } = await playTask(world, steps);
  world.sh(`${skiff.command[0]} session prune --older-than 1000d`);
  const kilobytesPerStep = statSync(world.path(STORE)).size / 1024 / steps;
  world.model.play(() => "Done.");
  const resumed = await world.measure(["run", "--continue", "Go on."]);
  return { megabytes, kilobytesPerStep, resumed };
}

/** A PNG of noise, of about 500 KB. */
async function noise() {
  const [width, height] = [500, 340];
  const header = Buffer.alloc(54);
  header.write("BM");
  const fields = { 2: 54 + width * height * 3, 10: 54, 14: 40, 18: width, 22: height, 26: 1 + (24 << 16) };
  for (const [at, value] of Object.entries(fields)) header.writeUInt32LE(value, Number(at));
  return new Bun.Image(Buffer.concat([header, randomBytes(width * height * 3)])).png().bytes();
}

async function manyImages(skiff, count) {
  using world = worldWith(skiff, {}, { modalities: { input: ["text", "image"] } });
  const paths = Array.from({ length: count }, (_, at) => `shot${at}.png`);
  for (const path of paths) world.put(path, await noise());
  const result = await world.play(
    paths.map((path) => ({ calls: [skiff.tools.read(path)], expect: `Attached ${path}` })),
  );
  check(world.model.bytes > count * 500_000, "the images were not sent");
  return result;
}

export default async function ({ skiff, quick, report, wanted }) {
  const figure = (title, unit, value, limit) => report.figure({ title, unit, values: { skiff: value }, limit });
  const [short, long] = quick ? [6, 60] : [300, 3000];
  const titleOf = (steps) => `${steps.toLocaleString("en")} steps with a context limit`;
  if (wanted(titleOf(long))) {
    const [first, second] = [await longTask(skiff, short), await longTask(skiff, long)];
    figure(titleOf(short), "megabytes", first.megabytes);
    figure(titleOf(long), "megabytes", second.megabytes, first.megabytes * 1.25);
    figure(`${titleOf(long)}, stored a step`, "KB", second.kilobytesPerStep);
    for (const unit of ["seconds", "megabytes"]) figure(`${titleOf(long)}, continued`, unit, second.resumed[unit]);
  }
  const count = quick ? 5 : 200;
  const title = `${count} images of 500 KB, read in turn`;
  if (wanted(title)) figure(title, "megabytes", (await manyImages(skiff, count)).megabytes);
}
