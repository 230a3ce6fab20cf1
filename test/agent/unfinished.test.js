import { expect, test } from "bun:test";
import { renameSync } from "node:fs";
import { bash } from "../support/model.js";
import { world } from "../support/world.js";

const XML = "<tool_call>\n<function=bash>\n<parameter=command>touch quoted</parameter>\n</function>\n</tool_call>";
const JSON_CALL = '{"name": "bash", "arguments": {"command": "touch quoted"}}';

test.concurrent.each([
  ["a call as XML", `I will do it.\n${XML}`],
  ["a call in Hermes tags", `<tool_call>${JSON_CALL}</tool_call>`],
  ["a call as bare JSON", JSON_CALL],
  ["a call as fenced JSON", `\`\`\`json\n${JSON_CALL}\n\`\`\``],
  ["a call as a Python dictionary", JSON_CALL.replaceAll('"', "'")],
  ["a call in the tag that lists the tools", "<tools>\n{'function': {'name': 'bash', 'description': 'Run'}}\n</tools>"],
  ["DeepSeek's markup", '<｜DSML｜tool_calls>\n<｜DSML｜invoke name="bash">touch quoted</｜DSML｜invoke>'],
  ["Mistral's markup", '[TOOL_CALLS]bash[ARGS]{"command":"touch quoted"}'],
  ["Kimi's markup", "<|tool_calls_section_begin|><|tool_call_begin|>functions.bash:0<|tool_call_end|>"],
  ["a call followed by words", `${XML}\nThat should do it.`],
  ["a call in its reasoning", { reasoning: XML }],
  ["only reasoning", { reasoning: "Next I write the file." }],
  ["nothing", { text: "" }],
  ["a finish that promises a call", { text: "On it.", finish: "tool_calls" }],
  ["an announcement", "That worked. Now let me write the file."],
  ["an announcement that names a file", "Let me look at `src/a.test.js`."],
  ["an announcement with a curly apostrophe", "Found it. I’ll update the parser."],
  ["a call as Python", '[bash(command="touch quoted")]'],
  ["Gemini's Python", 'On it.\n```tool_code\nprint(default_api.bash(command="touch quoted"))\n```'],
  ["a call as skiff tells it", '[Called bash with {"command":"touch quoted"}]'],
  ["a fenced call after other code", `See:\n\`\`\`js\nf()\n\`\`\`\nThen:\n\`\`\`json\n${JSON_CALL}\n\`\`\``],
  ["a malformed response", { finish: "MALFORMED_RESPONSE" }],
])("a reply with %s is asked for again, and no text is run", async (_, slip) => {
  using w = world({ script: [bash("true"), slip, bash("touch made")] });
  const { code } = await w.run(["go"]);
  expect({ code, made: w.has("made"), quoted: w.has("quoted") }).toEqual({
    code: 0,
    made: true,
    quoted: false,
  });
  const [, before, after] = w.turns();
  expect(after.messages.slice(0, before.messages.length)).toEqual(before.messages);
});

test.concurrent.each([
  `Qwen writes a call like this:\n\`\`\`xml\n${XML}\n\`\`\``,
  "The parser looks for `<tool_call>` and then for bash <b>",
  "It uses <tool_call> tags around bash calls, and nothing else.",
  '{"name": "demo", "arguments": {"a": 1}}',
  "The manifest now ends with:\n<tools>\n  <lint/>\n</tools>",
  "Done. Let me know if you want more.",
  "Done. I'll add the docs if you want them.",
  "Fixed. I'll leave the rest as it is.",
])("the answer %j is taken as it is", async (answer) => {
  using w = world({ script: [answer] });
  expect(await w.run(["go"])).toMatchObject({ code: 0, stdout: `${answer}\n` });
  expect(w.turns()).toHaveLength(1);
});

test.concurrent.each([
  [XML, { code: 1, requests: 3 }],
  ["The three options are:", { code: 0, requests: 2 }],
])("a model that keeps replying %j is asked a bounded number of times", async (reply, expected) => {
  using w = world({ script: () => reply });
  const { code } = await w.run(["go"]);
  expect({ code, requests: w.turns().length }).toEqual(expected);
});

test.concurrent("a model that is out of steps may say what comes next", async () => {
  const last = "Next, I will write the file.";
  using w = world({
    config: { agent: { build: { steps: 1 } } },
    script: [bash("true"), last, bash("true")],
  });
  expect(await w.run(["go"])).toMatchObject({ code: 0, stdout: `${last}\n` });
});

test.concurrent("a session whose folder has moved says how to take it along", async () => {
  using w = world({ git: true });
  const [{ sessionID }] = (await w.json(["FIRST"])).events;
  const cwd = `${w.root}/renamed`;
  renameSync(w.work, cwd);
  const hint = expect.stringContaining(`--session ${sessionID} --dir`);
  expect(await w.run(["--session", sessionID, "again"], { cwd })).toMatchObject({ code: 1, stderr: hint });
  expect((await w.run(["--session", sessionID, "--dir", ".", "again"], { cwd })).code).toBe(0);
  expect(w.llm.requests.at(-1).raw).toContain("FIRST");
});
