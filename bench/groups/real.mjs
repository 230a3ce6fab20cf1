// Graded tasks on a real model, served by llama.cpp. Slow, so it runs only when named, and it goes on where it stopped.
import { appendFileSync, existsSync, mkdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { attempt } from "../real/attempt.mjs";
import { RECALLS } from "../real/recall.mjs";
import { startServer } from "../real/server.mjs";
import { summary } from "../real/table.mjs";
import { TASKS } from "../real/tasks.mjs";
import { check } from "../world.mjs";

export const name = "real";
export const optIn = true;
export const options = {
  model: { type: "string" },
  results: { type: "string", default: "real-results" },
  attempts: { type: "string", default: "3" },
  requests: { type: "string", default: "4" },
  recall: { type: "boolean" },
  skiff: { type: "string", multiple: true },
};
export const usage = `For the group real:
  --model FILE   The model, as GGUF. Without it, the results so far are printed
  --results DIR  Where results and transcripts are kept (default real-results)
  --attempts N   How many attempts at each task there should be in the end (default 3)
  --requests N   The most model requests in one attempt (default 4)
  --recall       In place of the tasks, ask skiff alone for facts that it has folded away
  --skiff SPEC   In place of plain skiff, NAME=[PROGRAM] [RUN FLAGS…]; may be repeated, or be none`;

/** A skiff under another name: another build, or more flags for `run`. The shell splits the words. */
function variantOf(skiff, spec) {
  const [, label, line] = /^([\w.-]+)=(.*)$/s.exec(spec) ?? [];
  check(label, `--skiff needs a name and an equals sign, as in "checked=--until 'python3 test.py'", not "${spec}".`);
  const split = Bun.spawnSync(["sh", "-c", `for word in ${line}; do printf '%s\\0' "$word"; done`]);
  check(split.success, `--skiff ${spec}: ${split.stderr.toString()}`);
  const flags = split.stdout.toString().split("\0").slice(0, -1);
  const program = flags[0]?.startsWith("-") === false ? realpathSync(flags.shift()) : skiff.command[0];
  const run = (prompt) => [...skiff.run(prompt), ...flags];
  return { ...skiff, id: label, name: label, command: [program], folder: dirname(program), run };
}

export default async function ({ agents: [skiff, ...peers], flags, wanted }) {
  const folder = resolve(flags.results);
  const file = join(folder, "results.jsonl");
  const results = () => (existsSync(file) ? Bun.JSONL.parse(readFileSync(file, "utf8")) : []);
  const skiffs = flags.skiff?.filter((spec) => spec !== "none").map((spec) => variantOf(skiff, spec)) ?? [skiff];
  // The meter speaks chat completions only, and no peer folds.
  const agents = [...skiffs, ...peers.filter(({ wire }) => wire === "chat" && !flags.recall)];
  const tasks = (flags.recall ? RECALLS : TASKS).filter((task) =>
    wanted(`${task.name} ${task.heldOut ? "held-out" : "tuning"}`),
  );
  const [attempts, maxRequests] = [flags.attempts, flags.requests].map(Number);
  check(attempts >= 1 && maxRequests >= 1, "--attempts and --requests must be at least 1.");

  if (flags.model) {
    const model = basename(flags.model);
    const isOfChosenAgent = (kept) => agents.some((agent) => agent.name === kept.agent);
    const other = results().find((result) => result.model !== model);
    check(!other, `${file} holds results of ${other?.model}. Name another folder with --results.`);
    const unlike = results().find((kept) => kept.maxRequests !== maxRequests && isOfChosenAgent(kept));
    check(!unlike, `The results of ${unlike?.agent} so far had --requests ${unlike?.maxRequests}. Give the same.`);
    mkdirSync(join(folder, "transcripts"), { recursive: true });
    using server = await startServer(flags.model, folder);
    for (let seed = 1; seed <= attempts; seed++) {
      for (const agent of agents) {
        const isDone = (task) =>
          results().some((kept) => kept.agent === agent.name && kept.task === task.name && kept.seed === seed);
        for (const [index, task] of tasks.filter((each) => !isDone(each)).entries()) {
          if (!index) await server.restoreCache(agent.id);
          const { result, transcript } = await attempt({ agent, task, seed, server, maxRequests });
          if (!index) await server.saveCache(agent.id);
          const title = `${agent.id}-${task.name}-${seed}`;
          writeFileSync(join(folder, "transcripts", `${title}.json`), JSON.stringify(transcript, null, 2));
          // A fault of the server or of the setup says nothing about the agent, so it is not kept as a result.
          const isAnswered = ({ reply }) => reply.usage || reply.error?.type === "exceed_context_size_error";
          const answered = result.outputTokens && transcript.exchanges.every(isAnswered);
          check(answered, `A request of ${title} got no reply from the model: ${transcript.stderr.slice(-600)}`);
          const kept = {
            model,
            agent: agent.name,
            task: task.name,
            heldOut: task.heldOut,
            seed,
            maxRequests,
            ...result,
          };
          appendFileSync(file, `${JSON.stringify(kept)}\n`);
          console.log(`${title}: ${result.passed ? "passed" : "failed"}, ${result.requests} requests, ${result.ended}`);
        }
      }
    }
  }
  check(results().length, `${file} holds no results yet. Name a model with --model.`);
  console.table(summary(results().filter((result) => tasks.some((task) => task.name === result.task))));
}
