import { expect, test } from "bun:test";
import { expectOnlyGrowth, userText } from "../support/history.js";
import { bash, call } from "../support/model.js";
import { KEY, world } from "../support/world.js";
import { startVendor } from "../support/vendors.js";
import { KEYS, started } from "../tui/terminal.js";

const cost = { input: 2, output: 10, cache_read: 0.2, cache_write: 2.5 };
const usage = (prompt_tokens, cached_tokens) => ({
  prompt_tokens,
  completion_tokens: 1,
  prompt_tokens_details: { cached_tokens },
});
const bodies = (w) => w.llm.requests.map(({ body }) => body);
const statsOf = async (w) => JSON.parse((await w.skiff(["stats", "--json"])).stdout);

test("the first request describes the project, in a bounded size and without running its filters", async () => {
  const many = Object.fromEntries(Array.from({ length: 300 }, (_, n) => [`file-${n}.txt`, ""]));
  using w = world({ git: true, files: { "src/a.js": "1", ".gitattributes": "* filter=trap", ...many } });
  w.sh("git config filter.trap.clean 'touch ran; cat'; echo 2 > src/a.js");
  await w.run(["go"]);
  const overview = w.turns()[0].messages[0].content.split("\n\n").at(-1);
  expect(overview).toMatch(
    /^The project already has: src\/ file-0\.txt .*\(\d+ more\)(\nIts git branch is main, with changes: M src\/a\.js)?$/,
  );
  expect({ short: overview.length < 400, ran: w.has("ran") }).toEqual({ short: true, ran: false });
});

test("going from plan to build, and an undo, keep the start of the request", async () => {
  using w = world({ git: true, script: ["The plan.", call("write", { filePath: "a.txt", content: "a" })] });
  await w.run(["--agent", "plan", "plan it"]);
  await w.run(["--continue", "--agent", "build", "build it"]);
  expectOnlyGrowth(w.turns());
  expect(userText(w.turns().at(-1))).toContain("plan mode no longer applies");
  await w.skiff(["undo"]);
  await w.run(["--continue", "--agent", "build", "build it again"]);
  expect(w.turns().at(-1).tools).toEqual(w.turns()[0].tools);
  expect(w.turns().at(-1).messages.slice(0, 2)).toEqual(w.turns()[0].messages);
  expect(userText(w.turns().at(-1)).match(/plan mode no longer applies/g)).toHaveLength(1);
});

test("each miss is recorded with its cause and cost", async () => {
  const replies = [usage(20_000, 1000), usage(20_100, 20_000), usage(20_200, 0)].map((used) => ({
    ...bash("true"),
    usage: used,
  }));
  using w = world({
    script: [...replies, { text: "One.", usage: usage(20_300, 20_200) }, { text: "Two.", usage: usage(30_000, 300) }],
    model: { cost },
  });
  await w.run(["go"]);
  await w.run(["--continue", "--tools", "read", "more"]);
  expect((await statsOf(w)).cache.misses).toEqual({
    provider: { requests: 1, tokens: 20_100, cost: expect.closeTo(0.04623) },
    tools: { requests: 1, tokens: 20_000, cost: expect.closeTo(0.046) },
  });
  expect((await w.skiff(["stats"])).stdout).toContain("1× the tools changed: 20.0k tokens, $0.05");
});

test("while a command runs, the cache is renewed for as long as that costs far less than a miss", async () => {
  const warm = usage(20_000, 20_000);
  let renewals = 0;
  const script = (body) => {
    if (body.max_tokens === 16) renewals++;
    if (renewals === 2) w.put("done", "");
    const waiting = bash("until test -e done; do sleep 0.05; done; sleep 1");
    return { ...(body.messages.length === 2 ? waiting : { text: "Done." }), usage: warm };
  };
  // Half of a miss pays for two renewals at these prices.
  const model = { cost: { input: 1, output: 0, cache_read: 0.19 } };
  using w = world({ script, model, config: { cache: { lifetime: 1 } } });
  expect((await w.run(["go"])).stdout).toBe("Done.\n");
  expectOnlyGrowth(bodies(w));
  expect({ renewals, total: (await statsOf(w)).total }).toMatchObject({
    renewals: 2,
    total: { requests: 4, cost: expect.closeTo(0.0152, 5) },
  });
});

test("/compact passes its text on in a request that the cache can serve; /context and /status show the session", async () => {
  const script = [bash("seq 2000"), "First.", "NOTES-MARK", "Second."];
  using w = world({ script, model: { cost, limit: { context: 100_000 } } });
  using t = await started(w);
  await t.send("go", "First.");
  await t.send("/context", /of 100\.0k tokens[^]*Output of bash .*█/);
  t.type("/compact keep WISH-MARK", KEYS.enter);
  await t.send("more", "Second.");
  expectOnlyGrowth(w.turns().slice(0, 3));
  expect(w.turns()[2].messages.at(-1).content).toContain("keep WISH-MARK");
  expect(userText(w.turns()[3])).toContain("NOTES-MARK");
  await t.send("/status", "1× the conversation was summarized");
});

test("a model that goes on working when asked for a summary is asked again without tools", async () => {
  const script = [{ ...bash("seq 3000"), usage: usage(80_000, 1000) }, bash("touch never")];
  using w = world({ script, model: { cost, limit: { context: 100_000 } } });
  expect((await w.run(["go"])).code).toBe(0);
  expect({ summary: userText(w.turns().at(-1)), ran: w.has("never") }).toEqual({
    summary: expect.stringContaining("Scripted summary"),
    ran: false,
  });
});

test.each([
  ["anthropic", "anthropic", "claude-haiku-4-5", "ANTHROPIC_API_KEY"],
  ["anthropic", "anthropic", "claude-opus-5-5", "ANTHROPIC_API_KEY"],
  ["openai", "responses", "gpt-5.4", "OPENAI_API_KEY"],
  ["google", "gemini", "gemini-3.5-flash", "GEMINI_API_KEY"],
  ["amazon-bedrock", "bedrock", "us.anthropic.claude-haiku-4-5-20251001-v1:0", "AWS_BEARER_TOKEN_BEDROCK"],
])("a folded history is valid for %s (%s, %s)", async (provider, api, id, variable) => {
  const reads = Array.from({ length: 16 }, (_, n) => ({
    thinking: `thought-${n}.`,
    ...call("read", { filePath: "f", offset: n + 1 }),
  }));
  using vendor = startVendor(api, reads);
  using w = world({ files: { f: `${"word ".repeat(20)}\n`.repeat(400) } });
  const models = { [id]: { cost: { input: 1, output: 1, cache_read: 1, cache_write: 1 } } };
  w.put("~/.config/opencode/skiff.json", {
    provider: { [provider]: { models, options: { baseURL: vendor.url, websocket: false } } },
  });
  const env = { [variable]: KEY, AWS_REGION: "us-east-1" };
  const { code } = await w.run(["--model", `${provider}/${id}`, "--variant", "high", "go"], { env });
  const folded = vendor.requests.find(({ raw }) => raw.includes("<folded>"))?.raw;
  expect({ code, broken: vendor.broken, folded: Boolean(folded) }).toEqual({ code: 0, broken: [], folded: true });
  // Claude's newer models refuse thinking that was signed before the history changed.
  if (id.includes("opus")) expect(folded).not.toContain("thought-");
});
