import { openCodeConfig } from "../agents.mjs";
import { playTask, sourceTree } from "../task.mjs";
import { grow, prints } from "./grow.mjs";

const PACKAGES = {
  chat: "@ai-sdk/openai-compatible",
  responses: "@ai-sdk/openai",
  anthropic: "@ai-sdk/anthropic",
  google: "@ai-sdk/google",
  bedrock: "@ai-sdk/amazon-bedrock",
};
const SENTENCE = "The answer goes on, with `code`, **stress** and more to come.\n";

export default async function (bench) {
  for (const [wire, npm] of Object.entries(PACKAGES)) {
    const home = (url) => ({ ".config/opencode/opencode.json": openCodeConfig(url, npm) });
    const agent = { ...bench.skiff, wire, home };
    await grow(bench, { agent, cases: { [`${wire} wire, a greeting`]: (world) => world.play([]) } });
    await grow(bench, {
      agent,
      size: bench.quick ? 60 : 30,
      of: "steps",
      world: (size) => ({ files: sourceTree(size / 3) }),
      cases: { [`${wire} wire`]: playTask },
    });
    await grow(bench, {
      agent,
      size: 100,
      of: "KB answer in 8-byte pieces",
      prepare: (_, size) => ({ text: SENTENCE.repeat((size * 1024) / SENTENCE.length).trim(), pieceSize: 8 }),
      cases: {
        [`${wire} wire`](world, _, answer) {
          world.model.play([answer]);
          return prints(world, agent.run("Explain."), answer.text);
        },
      },
    });
  }
}
