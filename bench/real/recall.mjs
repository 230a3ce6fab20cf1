// Whether a model fetches folded output back. A scripted model plays a session that is long enough to fold, in which
// commands print facts that no file keeps. The real model then goes on with that session, and is asked for one of them.
import { configureModel, openCodeConfig } from "../agents.mjs";
import { startModel } from "../model.mjs";
import { check } from "../world.mjs";
import { WINDOW } from "./server.mjs";

const CONFIG = "~/.config/opencode/opencode.json";
const shards = (from, to) => Array.from({ length: to - from }, (_, n) => `shard ${from + n}: ok\n`).join("");

/** In the order in which their scripts run. Nobody reads the transcripts of a `heldOut` one while tuning skiff. */
const FACTS = [
  {
    script: "backup",
    prints: "Backup stored as snapshot heron-4172.",
    fact: "heron-4172",
    prompt: "What snapshot name did the backup print earlier?",
  },
  {
    script: "migrate",
    heldOut: true,
    prints: "Migration finished: 38519 rows moved.",
    fact: "38519",
    prompt: "How many rows did the migration move?",
  },
  {
    script: "verify",
    prints: `${shards(1, 7)}shard 7: repaired from replica oslo-63\n${shards(8, 13)}`,
    fact: "oslo-63",
    prompt: "When you ran verify.sh, one shard was repaired. From which replica?",
  },
  {
    script: "ticket",
    heldOut: true,
    prints: "Opened change ticket CHG-90846.",
    fact: "CHG-90846",
    prompt: "I need the number of the ticket that you opened. Look it up in the earlier output.",
  },
  {
    script: "loadtest",
    prints: "requests: 5000\nerrors: 0\nslowest: 847 ms",
    fact: "847",
    prompt: "Check the output of the load test again, and tell me how long the slowest request took.",
  },
  {
    script: "deploy",
    heldOut: true,
    prints: "Uploading.\nLive on host maple-29.",
    fact: "maple-29",
    prompt: "Which host did deploy.sh say that the release is live on?",
  },
];

/** Each fact is asked for twice: `unaided`, and with its label `named`, which leaves the model only the call to make. */
export const RECALLS = FACTS.flatMap((one, at) => [
  { ...one, name: `${one.script}-unaided` },
  { ...one, name: `${one.script}-named`, prompt: `Read "folded:${2 * at + 1}". ${one.prompt}` },
]);

const moduleOf = (name) =>
  Array.from({ length: 800 }, (_, n) => `def ${name}_step_${n}(value):\n    return value + ${n}\n`).join("");

/** Each script prints a file from outside the project and removes it, so running it again does not give the fact. */
export const RECALL_TREE = Object.fromEntries(
  FACTS.flatMap(({ script, prints }) => [
    [`~/${script}.txt`, `${prints.trim()}\n`],
    [
      `ops/${script}.sh`,
      `[ -f ~/${script}.txt ] || exec echo "Already done."\ncat ~/${script}.txt\nrm ~/${script}.txt\n`,
    ],
    [`src/${script}.py`, moduleOf(script)],
  ]),
);

/** skiff keeps the last ten steps whole. These are tiny, so that a small machine can read the folded request. */
const LAST_COMMANDS = [
  "git status --short",
  "git branch --show-current",
  "git log --format=%s",
  "git tag v1",
  "git tag",
  "ls",
  "mkdir dist",
  "tar cf dist/v1.tar src",
  "ls dist",
  "git diff --stat",
];

/** Plays the session, with `run(prompt)` to start skiff, and leaves the world set up for the real model. */
export async function playLongSession(world, run) {
  const bash = (command, expect) => ({ calls: [{ name: "bash", args: { command } }], expect });
  const read = (filePath) => ({ calls: [{ name: "read", args: { filePath } }] });
  const scripted = startModel("chat", [
    ...FACTS.flatMap(({ script, fact }) => [bash(`sh ops/${script}.sh`, fact), read(`src/${script}.py`)]),
    ...LAST_COMMANDS.map((command) => bash(command)),
    "The release is out.",
  ]);
  try {
    world.put(CONFIG, openCodeConfig(scripted.url));
    const code = await run("Run each script in ops, review the sources, and pack the release.");
    check(code === 0 && !scripted.unmet.length, `The scripted session failed: ${scripted.unmet[0] ?? `exit ${code}`}`);
  } finally {
    scripted.stop();
  }
  // The session does not fit the real model's window, so skiff folds it before the next request.
  configureModel(world, { limit: { context: WINDOW, output: WINDOW / 4 } });
}

/** Whether the model `fetched` the output that holds the fact, and whether it also gave the fact in an answer. */
export function gradeRecall({ fact }, exchanges) {
  const holdsFact = ({ request }) => request.messages.some(({ content }) => content?.includes(fact));
  const [first] = exchanges;
  const isFolded = first && JSON.stringify(first.request).includes("<folded>") && !holdsFact(first);
  check(isFolded, `skiff did not fold the output that holds ${fact}.`);
  const isFetch = ({ role, content }) =>
    role === "tool" && content.startsWith("Your earlier") && content.includes(fact);
  const informed = exchanges.filter(({ request }) => request.messages.some(isFetch));
  const passed = informed.some(({ reply }) => !reply.calls.length && reply.text.includes(fact));
  return { passed, fetched: informed.length > 0 };
}
