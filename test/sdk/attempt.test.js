import { expect, test } from "bun:test";
import { mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { bash, call, refusal, together } from "../support/model.js";
import { until, world } from "../support/world.js";
import { attempt, environmentOf, failure, isAlive, SDK } from "./support.js";

const inWorld = (w, more) =>
  attempt({ prompt: "go", directory: w.work, model: "lab/m", environment: environmentOf(w), ...more });

test("an attempt is clean, streams events, and gives the answer with what served it", async () => {
  const usage = { prompt_tokens: 100, completion_tokens: 20 };
  using w = world({
    script: [
      { reasoning: "Hm.", ...bash("echo $GIVEN"), usage },
      { text: "Seen.", usage },
    ],
    files: { "~/.config/opencode/AGENTS.md": "USER RULE" },
    model: { id: "qwen3-coder", reasoning: true, cost: { input: 5000, output: 0 } },
  });
  const events = [];
  const environment = { ...environmentOf(w), GIVEN: "by the host" };
  const identity = { provider: "lab", family: "qwen" };
  const result = await inWorld(w, {
    prompt: "--help me",
    effort: "high",
    environment,
    identity,
    onEvent: (event) => events.push(event),
  });
  expect(result).toMatchObject({
    text: "Seen.",
    provider: "lab",
    model: "m",
    family: "qwen",
    cost: 1,
    requests: 2,
    usage: { input: 200, output: 40 },
  });
  expect(events.map(({ type }) => type)).toEqual(["reasoning", "tool", "step", "text", "step"]);
  expect(events[1]).toMatchObject({
    name: "bash",
    status: "completed",
    output: expect.stringContaining("by the host"),
  });
  expect(w.turns()[0]).toMatchObject({ reasoning_effort: "high", messages: [{}, { content: "--help me" }] });
  expect(w.llm.requests[0].raw).not.toContain("USER RULE");
  await inWorld(w, { clean: false });
  expect(w.llm.requests.at(-1).raw).toContain("USER RULE");
});

test("a schema gives a value, even a falsy one, and an empty tool list leaves no other tool", async () => {
  using w = world({ script: [call("StructuredOutput", { value: false })] });
  expect(await inWorld(w, { schema: { type: "boolean" }, tools: [] })).toMatchObject({ value: false, text: "false" });
  expect(w.turns()[0].tools).toHaveLength(1);
});

test("auth replaces the stored logins, and commands never see it", async () => {
  const stored = {
    lab: { type: "api", key: "sk-stored-0123456789" },
    groq: { type: "api", key: "sk-other-0123456789" },
  };
  using w = world({
    script: [bash("env")],
    provider: { apiKey: undefined },
    files: { "~/.local/share/opencode/auth.json": stored },
  });
  const auth = { lab: "sk-given-0123456789" };
  await inWorld(w, { auth });
  expect(w.llm.requests[0].headers.authorization).toBe("Bearer sk-given-0123456789");
  expect(w.results()[0]).not.toContain("AUTH_CONTENT");
  expect(await failure(inWorld(w, { auth, model: "groq/any" }))).toMatchObject({ kind: "auth" });
});

test("no link leads its tools out of the directory, whatever config allows", async () => {
  const script = [
    together(
      call("read", { filePath: "out/secret" }),
      call("glob", { pattern: "out/*" }),
      bash("cat out/secret"),
      bash("touch out/new"),
    ),
  ];
  using w = world({ script, files: { "~/away/secret": "hidden" } });
  symlinkSync(w.path("~/away"), w.path("out"));
  await inWorld(w, { config: { permission: { "*": "allow", external_directory: "allow" } } });
  expect(w.results()).toEqual(Array(4).fill(expect.stringContaining("denied")));
  expect(w.has("~/away/new")).toBe(false);
});

test("what is wrong with the options is refused before any request", async () => {
  using w = world();
  const cases = [
    [{ identity: { provider: "openai" } }, "invalid-config", "its provider is lab"],
    [{ identity: { family: "claude" } }, "invalid-config", "its family is m"],
    [{ identity: { provider: null, modelFamily: "gpt" } }, "invalid-config", "its family is m"],
    [{ identity: { vendor: "openai" } }, "invalid-config", "vendor"],
    [{ identity: "claude" }, "invalid-config", "takes an object"],
    [{ limits: { stpes: 1 } }, "invalid-config", "stpes"],
    [{ limits: { steps: NaN } }, "invalid-config", "--max-steps"],
    [{ limits: { maxCost: 1 } }, "invalid-config", "needs prices"],
    [{ plan: true }, "invalid-config", "plan would have no effect"],
    [{ mode: "default" }, "invalid-config", "mode would have no effect"],
    [{ maxSteps: 1 }, "invalid-config", "Put it in limits"],
    [{ auth: { lab: { apiKey: "x" } } }, "invalid-config", "auth"],
    [{ tools: "read,gerp" }, "invalid-config", "gerp"],
    [{ model: "lab/typo" }, "model-unavailable", "Unknown model"],
    [{ directory: w.path("gone") }, "invalid-config", "gone"],
    [{ tools: ["raed"] }, "invalid-config", "raed"],
    [{ schema: { type: "strng" } }, "invalid-config", "#/type"],
    [{ config: { permission: 7 } }, "invalid-config", "permission"],
    [{ executable: w.path("none") }, "invalid-config", "Cannot start"],
    [{ signal: AbortSignal.abort() }, "aborted", "aborted"],
  ];
  for (const [options, kind, words] of cases)
    expect(await failure(inWorld(w, options))).toMatchObject({
      name: "SkiffError",
      kind,
      message: expect.stringContaining(words),
    });
  expect(w.llm.requests).toEqual([]);
});

test("failures are typed", async () => {
  using w = world();
  const later = { headers: { "retry-after": "3600" } };
  const cases = [
    [refusal(401, "Bad key"), "auth"],
    [refusal(402, "Pay up"), "billing"],
    [refusal(429, "You exceeded your current quota"), "quota"],
    [refusal(404, "No such model"), "model-unavailable"],
    [{ ...refusal(503, "Down"), ...later }, "transient"],
    [{ text: "Well", end: "hang" }, "timeout", { timeoutMs: 500 }],
    [bash("true"), "limit", { steps: 5, maxSteps: 1 }],
  ];
  for (const [reply, kind, limits] of cases) {
    w.llm.queue.splice(0, Infinity, reply);
    expect(await failure(inWorld(w, { limits }))).toMatchObject({ kind, status: reply.status });
  }
  w.llm.queue.push(bash("true"), { ...refusal(429, "Slow down"), ...later });
  const limited = await failure(inWorld(w));
  expect(limited).toMatchObject({ kind: "rate-limit", spent: { usage: { output: 10 } } });
  expect(limited.resetAt - Date.now()).toBeWithin(3_500_000, 3_600_001);
});

test("aborting, or an onEvent that throws, stops the attempt and its command", async () => {
  using w = world({ script: [bash("echo $$ > pid; sleep 60"), { text: "On it.", ...bash("sleep 60") }] });
  const controller = new AbortController();
  const work = failure(inWorld(w, { signal: controller.signal }));
  const pid = await until(() => w.has("pid") && w.read("pid").trim());
  controller.abort();
  expect(await work).toMatchObject({ kind: "aborted", spent: { usage: { output: 10 } } });
  expect(isAlive(pid)).toBe(false);

  const onEvent = () => JSON.parse("{");
  expect(await failure(inWorld(w, { onEvent }))).toBeInstanceOf(SyntaxError);
  w.llm.queue.splice(0, Infinity, { text: "On it.", ...bash("sleep 60") });
  expect(await failure(inWorld(w, { onEvent: async () => onEvent() }))).toBeInstanceOf(SyntaxError);
});

test("an attempt and its command end with a host that is killed, and leave no file behind", async () => {
  using w = world({ script: [bash("echo $$ > pid; sleep 600")] });
  w.put(
    "host.mjs",
    `import { attempt } from "${SDK}"; await attempt({ prompt: "go", directory: ".", model: "lab/m", schema: {}, environment: { TMPDIR: undefined } });`,
  );
  mkdirSync(w.path("~/tmp"));
  const { child } = w.start(["host.mjs"], { bin: "node", env: { TMPDIR: w.path("~/tmp") } });
  const command = await until(() => w.has("pid") && w.read("pid").trim());
  const skiff = w.sh(`pgrep -P ${child.pid}`).trim();
  child.kill("SIGKILL");
  await until(() => !isAlive(skiff) && !isAlive(command));
  expect(w.turns()).toHaveLength(1);
  expect(readdirSync(w.path("~/tmp"))).toEqual([]);
});
