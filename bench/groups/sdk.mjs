// What the SDK's `attempt` adds to a bare `run`, both started by one Node host, in turns.
import { resolve } from "node:path";
import { median } from "../measure.mjs";
import { check, createWorld } from "../world.mjs";

export const name = "sdk";
export const alone = true;

const HOST = `
  import { execFile } from "node:child_process";
  const [sdk, skiff, rounds] = process.argv.slice(1);
  const { attempt } = await import(sdk);
  const bare = () => new Promise((resolve, reject) =>
    execFile(skiff, ["run", "--model", "lab/m"], (error, text) => (error ? reject(error) : resolve(text))).stdin.end("hi"));
  const viaSdk = async () => (await attempt({ prompt: "hi", directory: ".", model: "lab/m" })).text;
  async function time(work) {
    const began = performance.now();
    if (!(await work()).trim()) throw new Error("no answer");
    return performance.now() - began;
  }
  const pairs = [];
  for (let round = 0; round <= rounds; round++) pairs.push([await time(bare), await time(viaSdk)]);
  console.log(JSON.stringify(pairs.slice(1)));`;

export default async function ({ skiff, report, quick, wanted }) {
  const title = "attempt, added to a bare run";
  if (!wanted(title)) return;
  using world = createWorld(skiff);
  const args = [resolve(skiff.folder, "sdk/index.js"), ...skiff.command, quick ? "1" : "30"];
  const host = Bun.spawn(["node", "--input-type=module", "--eval", HOST, ...args], { cwd: world.work, env: world.env });
  const [code, output] = await Promise.all([host.exited, host.stdout.text()]);
  check(code === 0, `the host ended with exit ${code}`);
  const added = median(JSON.parse(output).map(([bare, viaSdk]) => viaSdk - bare));
  report.figure({ title, unit: "milliseconds", values: { skiff: added }, limit: 20 });
}
