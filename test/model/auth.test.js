import { expect, test } from "bun:test";
import { statSync } from "node:fs";
import { SKIFF, until, world } from "../support/world.js";

const OURS = "~/.local/share/skiff/auth.json";
const THEIRS = "~/.local/share/opencode/auth.json";
const SECRET = "sk-stored-0123456789";
const login = (w, id, key = SECRET) => w.skiff(["auth", "login", "--provider", id], { stdin: `${key}\n` });
const listed = async (w, env) => (await w.skiff(["auth", "list"], { env })).stdout;

test("a piped key is stored privately, listed without itself, and forgotten", async () => {
  using w = world();
  expect((await login(w, "Groq")).code).toBe(0);
  expect(JSON.parse(w.read(OURS))).toEqual({ groq: { type: "api", key: SECRET } });
  expect(statSync(w.path(OURS)).mode & 0o777).toBe(0o600);
  const list = await listed(w, { GROQ_API_KEY: SECRET });
  expect(list).toMatch(/groq +api .*skiff\/auth\.json.*groq +env +GROQ_API_KEY +not in use/s);
  expect(list).not.toContain(SECRET);
  expect((await w.skiff(["providers", "logout", "groq"])).code).toBe(0);
  expect(w.read(OURS)).not.toContain(SECRET);
  expect((await w.skiff(["auth", "logout", "groq"])).code).toBe(1);
});

test("bad input stores nothing, and a damaged file is not written over", async () => {
  using w = world();
  for (const [id, key, words] of [
    ["groq", "", "empty"],
    ["groq", "two\nlines", "line breaks"],
    ["a/b", SECRET, "not a provider id"],
    ["https://example.com", SECRET, "URL"],
  ]) {
    expect(await login(w, id, key)).toMatchObject({ code: 1, stderr: expect.stringContaining(words) });
  }
  expect(w.has(OURS)).toBe(false);
  w.put(OURS, '{"groq": {"key": "half');
  expect(await login(w, "xai")).toMatchObject({ code: 1, stderr: expect.stringContaining("not a JSON object") });
  expect(w.read(OURS)).toBe('{"groq": {"key": "half');
});

test("logins made at once all survive", async () => {
  using w = world();
  const ids = ["groq", "xai", "openai", "mistral", "deepseek", "cerebras"];
  await Promise.all(ids.map((id) => login(w, id)));
  expect(Object.keys(JSON.parse(w.read(OURS)))).toContainAllValues(ids);
});

test("OpenCode's logins are used and never changed, and a logout holds for that key", async () => {
  using w = world();
  const theirs = (key) =>
    `\ufeff${JSON.stringify({ groq: { type: "api", key }, anthropic: { type: "oauth", access: "a" }, junk: 1 })}\r\n`;
  w.put(THEIRS, theirs(SECRET));
  expect(await listed(w)).toMatch(/groq +api .*anthropic +oauth .*cannot be used: it is an OAuth login/s);
  await w.skiff(["auth", "logout", "groq"]);
  expect(await listed(w)).not.toContain("groq");
  expect(w.read(THEIRS)).toBe(theirs(SECRET));
  w.put(THEIRS, theirs("sk-a-newer-key"));
  expect(await listed(w)).toContain("groq");
  const replaced = await listed(w, { OPENCODE_AUTH_CONTENT: '{"xai":{"type":"api","key":"k"}}' });
  expect(replaced).toMatch(/xai +api +OPENCODE_AUTH_CONTENT/);
  expect(replaced).not.toContain("groq");
});

test("in a terminal, login asks for the provider and hides the key; Ctrl-C stores nothing", async () => {
  using w = world();
  const converse = async (args, steps) => {
    let screen = "";
    const child = Bun.spawn([SKIFF, "auth", ...args], {
      cwd: w.work,
      env: w.env,
      terminal: { data: (_, bytes) => (screen += Buffer.from(bytes).toString()) },
    });
    for (const [wanted, keys] of steps) {
      await until(() => screen.includes(wanted));
      child.terminal.write(keys);
    }
    const code = await child.exited;
    child.terminal.close();
    return { code, screen };
  };
  expect((await converse(["login", "-p", "groq"], [["API key for Groq", "abc\x03"]])).code).toBe(1);
  expect(w.has(OURS)).toBe(false);
  const { code, screen } = await converse(
    ["login"],
    [
      ["Anthropic", "moonshot\x1b[B\r"],
      ["API key for Moonshot", `${SECRET}x\x7f\r`],
    ],
  );
  expect(code).toBe(0);
  expect(screen).not.toContain(SECRET);
  expect(JSON.parse(w.read(OURS))).toEqual({ "moonshotai-cn": { type: "api", key: SECRET } });
  await converse(["logout"], [["moonshotai-cn", "\r"]]);
  expect(JSON.parse(w.read(OURS))).toEqual({});
});
