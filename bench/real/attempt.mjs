// One attempt of one agent at one task.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { cpuSeconds, killFamily, stopwatch } from "../measure.mjs";
import { createWorld } from "../world.mjs";
import { startMeter } from "./meter.mjs";
import { gradeRecall, playLongSession, RECALL_TREE } from "./recall.mjs";
import { graderOf, treeOf } from "./tasks.mjs";

/** Where every attempt sees its world. Agents put the path in their prompts, so another would spoil the cache. */
const ROOT = "/tmp/task";
/** An agent that leaves the model idle for this long is stuck in a command. */
const IDLE_SECONDS = 180;

/** A real model runs any command that it likes, so it can write only to its own world. */
function spawnConfined(world, argv, options) {
  const mounts = [
    ["--ro-bind", "/", "/"],
    ["--dev", "/dev"],
    ["--proc", "/proc"],
    ["--tmpfs", "/tmp"],
    ["--ro-bind", world.agent.folder, world.agent.folder],
    ["--bind", world.root, ROOT],
  ];
  const env = { ...world.env, HOME: `${ROOT}/home`, TMPDIR: `${ROOT}/tmp` };
  const flags = [...mounts.flat(), "--chdir", `${ROOT}/work`, "--unshare-pid", "--die-with-parent"];
  return Bun.spawn(["bwrap", ...flags, ...argv], { env, stdio: ["ignore", "ignore", "ignore"], ...options });
}

/** Gives the `result` that goes in the table, and a `transcript` to read. */
export async function attempt({ agent, task, seed, server, maxRequests }) {
  let child;
  let ended;
  let agentSeconds;
  function stop(reason) {
    ended ??= reason;
    agentSeconds ??= cpuSeconds(child.pid);
    killFamily(child.pid);
  }
  const model = startMeter({ upstream: server.url, seed, maxRequests, onSpent: () => stop("out of requests") });
  const isRecall = "fact" in task;
  using world = createWorld(agent, { files: isRecall ? RECALL_TREE : treeOf(task), model });
  if (isRecall)
    await playLongSession(world, (prompt) => spawnConfined(world, [...agent.command, ...agent.run(prompt)]).exited);
  const [elapsed, cpuBefore] = [stopwatch(), server.cpuSeconds()];

  const [output, errors] = ["stdout", "stderr"].map((name) => Bun.file(join(world.root, name)));
  const timed = ["time", "--quiet", "--format=%U %S", `--output=${ROOT}/cpu`];
  const args = [...agent.run(task.prompt), ...(isRecall ? ["--continue"] : [])];
  child = spawnConfined(world, [...timed, ...agent.command, ...args], { stdio: ["ignore", output, errors] });
  const watch = setInterval(() => model.idleSeconds() > IDLE_SECONDS && stop("stuck"), 5000);
  const code = await child.exited;
  clearInterval(watch);
  const seconds = elapsed();
  const read = (name) => readFileSync(join(world.root, name), "utf8");
  agentSeconds ??= read("cpu")
    .split(" ")
    .reduce((sum, part) => sum + Number(part), 0);

  // A run in worktrees leaves the tree as it was, and names the session to land.
  const winner = /skiff land (ses_\w+)/.exec(read("stdout") + read("stderr"))?.[1];
  if (winner) await spawnConfined(world, [...agent.command, "land", winner], { timeout: 60_000 }).exited;

  const total = (count) => model.exchanges.reduce((sum, { reply }) => sum + (reply.usage?.[count] ?? 0), 0);
  const grade = isRecall
    ? gradeRecall(task, model.exchanges)
    : { passed: (await spawnConfined(world, graderOf(task), { timeout: 60_000 }).exited) === 0 };
  const result = {
    ...grade,
    ended: ended ?? `exit ${code}`,
    requests: model.exchanges.length,
    inputTokens: total("prompt_tokens"),
    outputTokens: total("completion_tokens"),
    serverSeconds: server.cpuSeconds() - cpuBefore,
    agentSeconds,
    seconds,
  };
  return { result, transcript: { stdout: read("stdout"), stderr: read("stderr"), exchanges: model.exchanges } };
}
