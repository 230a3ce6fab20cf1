// The terminal UI: launch and idling beside pi, and the rest against limits of its own.
import { cpuSeconds, median, peakMegabytes } from "../measure.mjs";
import { sourcePath } from "../task.mjs";
import { openTerminal } from "../tui-terminal.mjs";
import { check } from "../world.mjs";

export const name = "tui";

const LAUNCH = { skiff: ["--prompt", "hi"], pi: ["--offline", "-a", "--model", "lab/m", "hi"] };
const CLEAR = "\x03";

const paragraph = (n) =>
  `Step ${n} changes **two** things in \`src/file${n}.js\`, and says why at some length.\n\n` +
  `- the first of them\n- the second\n\n\`\`\`js\nexport const value${n} = compute("text", ${n});\n\`\`\`\n\n`;

/** `messages` of them, half prompts and half answers, in the form of an export. */
function longSession(messages) {
  const model = { providerID: "lab", modelID: "m" };
  const id = (n) => `msg_${String(n).padStart(26, "0")}`;
  const message = (_, n) => ({
    info: {
      id: id(n),
      time: { created: n, completed: n + 1 },
      ...(n % 2 ? { role: "assistant", ...model, parentID: id(n - 1), finish: "stop" } : { role: "user", model }),
    },
    parts: [{ type: "text", text: n % 2 ? `${paragraph(n)}End of ${n + 1}.` : `Do step ${n}.` }],
  });
  return {
    info: { id: "ses_long", title: "A long session", time: { created: 0, updated: messages } },
    messages: Array.from({ length: messages }, message),
  };
}

async function ready(world) {
  const terminal = openTerminal(world, []);
  await terminal.sees("lab/m");
  return terminal;
}

export default async function ({ agents, skiff, compare, quick }) {
  const launch = (world) => {
    world.model.play(["All finished."]);
    return openTerminal(world, LAUNCH[world.agent.id], { answers: true });
  };
  const withPi = agents.filter(({ id }) => id in LAUNCH);
  await compare({
    title: "terminal UI, launch to first answer",
    agents: withPi,
    rounds: 9,
    figures: { seconds: { ratio: 0.3 }, megabytes: { ratio: 0.5 } },
    async once(world) {
      await using terminal = launch(world);
      const seconds = await terminal.sees("All finished.");
      await Bun.sleep(200);
      return { seconds, megabytes: peakMegabytes(terminal.pid) };
    },
  });

  // Bun's collector wakes once a second for half a minute after any work, and a program cannot switch that off.
  const idle = quick ? 0.5 : 10;
  for (const [after, target] of [
    [3, {}],
    [45, { limit: 0 }],
  ])
    await compare({
      title: `terminal UI, CPU in ${idle} idle seconds, from ${after} s on`,
      agents: withPi,
      rounds: 1,
      figures: { milliseconds: target },
      warmUp() {},
      async once(world) {
        await using terminal = launch(world);
        await terminal.sees("All finished.");
        await Bun.sleep(quick ? 150 : after * 1000);
        const before = cpuSeconds(terminal.pid);
        await Bun.sleep(idle * 1000);
        return { milliseconds: Math.round((cpuSeconds(terminal.pid) - before) * 1000) };
      },
    });

  const messages = quick ? 100 : 5000;
  await compare({
    title: `terminal UI, resume ${messages.toLocaleString("en")} messages`,
    agents: [skiff],
    figures: { seconds: { limit: 0.3 }, megabytes: {} },
    async warmUp(world) {
      world.put("~/long.json", longSession(messages));
      await world.measure(["import", world.path("~/long.json")]);
    },
    async once(world) {
      await using terminal = openTerminal(world, ["--continue"]);
      const times = await Promise.all([terminal.sees(`End of ${messages}.`), terminal.sees("lab/m")]);
      return { seconds: Math.max(...times), megabytes: peakMegabytes(terminal.pid) };
    },
  });

  const text = `${Array.from({ length: quick ? 1500 : 6000 }, (_, n) => paragraph(n)).join("")}All finished.`;
  const flood = { text, pieceSize: 16 };
  await compare({
    title: `terminal UI, key echo as ${(text.length / 2 ** 20).toFixed(1)} MB streams, p95`,
    agents: [skiff],
    figures: { milliseconds: { limit: 16 }, megabytes: {} },
    async once(world) {
      world.model.play([flood]);
      await using terminal = await ready(world);
      await terminal.respond("go\r", "Step 0 ");
      const finished = terminal.sees("All finished.");
      const echoes = [];
      for (let key = 0x4e00; Bun.peek.status(finished) === "pending"; key++) {
        const character = String.fromCharCode(key);
        echoes.push(await terminal.respond(character, character));
        await Bun.sleep(5);
      }
      await finished;
      check(echoes.length, "the answer was over before a key was typed");
      const milliseconds = echoes.sort((a, b) => a - b)[Math.floor(echoes.length * 0.95)];
      return { milliseconds, megabytes: peakMegabytes(terminal.pid) };
    },
  });

  const files = quick ? 500 : 100_000;
  await compare({
    title: `terminal UI, @ search in ${files.toLocaleString("en")} files`,
    agents: [skiff],
    rounds: 3,
    figures: { milliseconds: { limit: 50 }, megabytes: {} },
    world: () => ({ files: Array.from({ length: files }, (_, index) => [sourcePath(index), ""]) }),
    async once(world) {
      await using terminal = await ready(world);
      await terminal.respond("@", "src/");
      const times = [];
      for (const index of [0.13, 0.37, 0.61, 0.83, 0.99].map((share) => Math.floor(files * share))) {
        await terminal.respond(CLEAR, "Ask for anything");
        times.push(await terminal.respond(`@sfle${index}.`, sourcePath(index)));
      }
      return { milliseconds: median(times), megabytes: peakMegabytes(terminal.pid) };
    },
  });
}
