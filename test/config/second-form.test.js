import { expect, test } from "bun:test";
import { Config } from "@opencode/schema/config";
import { Schema } from "effect";
import { toCurrentForm } from "../../src/config/forms.ts";
import { bash, together } from "../support/model.js";
import { world } from "../support/world.js";

/** Fails unless OpenCode's published schema takes all of it. */
function published(config) {
  Schema.decodeUnknownSync(Config.Info, { onExcessProperty: "error" })(config);
  return config;
}

const USER = "~/.config/opencode/skiff.json";
const policy = (action, resource, effect = "deny") => ({ action, resource, effect });

test("headers, bodies and addresses reach the request from every level, and connection settings do not", async () => {
  using w = world();
  const model = {
    settings: { baseURL: w.llm.url, compaction: { type: "summary" } },
    body: { b: 2 },
    headers: { "x-model": "2" },
    capabilities: { temperature: true },
    variants: [{ id: "deep", headers: { "x-variant": "3" }, body: { c: 3 } }],
  };
  const own = {
    package: "@opencode/ai/providers/openai/chat",
    settings: { apiKey: "k" },
    headers: { "x-provider": "1" },
    body: { a: 1 },
  };
  const request = { headers: { "x-agent": "4" }, body: { d: 4, temperature: 0.5 } };
  w.put(
    USER,
    published({
      providers: { own: { ...own, models: { n: model } } },
      agents: { build: { model: "own/n#deep", request } },
    }),
  );
  expect((await w.run(["Hi"])).code).toBe(0);
  const [{ headers, body }] = w.llm.requests;
  expect(headers).toMatchObject({ "x-provider": "1", "x-model": "2", "x-variant": "3", "x-agent": "4" });
  expect(body).toMatchObject({ a: 1, b: 2, c: 3, d: 4, temperature: 0.5 });
  expect(["headers", "baseURL", "compaction"].filter((key) => key in body)).toEqual([]);
});

test("a policy's deny holds against an agent's rules, full mode and the project's own policies", async () => {
  const files = { "opencode.json": published({ policies: [policy("tool.use", "*", "allow")] }) };
  using w = world({ files, script: [together(bash("true && touch no"), bash("touch yes"))] });
  const policies = [
    policy("tool.use", "shell:touch *"),
    policy("tool.use", "shell:touch yes", "allow"),
    policy("tool.use", "webfetch:*"),
  ];
  w.put(
    USER,
    published({ policies, agents: { build: { permissions: [{ action: "*", resource: "*", effect: "allow" }] } } }),
  );
  await w.run(["--mode", "full", "Go"]);
  expect(["no", "yes"].filter(w.has)).toEqual(["yes"]);
  expect(w.turns()[0].tools.map((tool) => tool.function.name)).not.toContain("webfetch");
});

test("policies leave out providers, MCP servers and skills, and one that is not enforced is reported", async () => {
  using w = world({ files: { ".opencode/skills/tidy/SKILL.md": "---\nname: tidy\ndescription: Tidies\n---\nTidy" } });
  const denied = ["mcp:*", "skill:tidy", "github"].map((resource) => policy("integration.use", resource));
  const mcp = { servers: { notes: { type: "local", command: ["true"] } } };
  const plugins = ["-opencode.goal", "opencode.goal", "@acme/a@1", "-@acme/*"];
  w.put(USER, published({ mcp, plugins, policies: [...denied, policy("provider.use", "la*")] }));
  const settings = JSON.parse((await w.skiff(["debug", "config"])).stdout);
  expect([settings.mcp, settings.plugin]).toEqual([undefined, []]);
  expect((await w.skiff(["debug", "skill"])).stdout).not.toContain("tidy");
  expect((await w.run(["Hi"])).stderr).toMatch(
    /does not enforce the policy integration.use on github[^]*"lab" is turned off/,
  );
});

test("capabilities, price tiers, packages, depth and timeouts are converted", () => {
  const prices = (input) => ({ input, output: 1 });
  const models = {
    n: {
      capabilities: { reasoning: { supported: true, effort: ["low", "max"] } },
      cost: [prices(1), { ...prices(2), tier: { type: "context", size: 128_000 } }],
    },
  };
  const packages = [
    "anthropic-compatible",
    "openai-compatible/responses",
    "google-vertex/messages",
    "groq",
    "zai/chat",
  ];
  const providers = Object.fromEntries(
    packages.map((name, at) => [at, { package: `@opencode/ai/providers/${name}`, models }]),
  );
  const mcp = {
    timeout: { startup: 5000 },
    servers: {
      a: { type: "local", command: ["a"] },
      b: { type: "local", command: ["b"], timeout: { execution: 9000 } },
    },
  };
  const settings = toCurrentForm(published({ providers, mcp, experimental: { subagent_depth: 3 } }));
  expect(Object.values(settings.provider).map(({ npm }) => npm.replace("@ai-sdk/", ""))).toEqual([
    "anthropic",
    "openai",
    "google-vertex/anthropic",
    "groq",
    "openai-compatible",
  ]);
  expect(settings.provider[0].models.n).toMatchObject({
    reasoning: true,
    efforts: ["low", "max"],
    longAbove: 128_000,
    cost: { input: 1, context_over_200k: { input: 2 } },
  });
  expect(settings).toMatchObject({ subagent_depth: 3, mcp: { a: { timeout: 60_000 }, b: { timeout: 9000 } } });
});
