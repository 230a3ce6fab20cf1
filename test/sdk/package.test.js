import { expect, test } from "bun:test";
import { cpSync, readFileSync, truncateSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import manifest from "../../package.json";
import { bash, call, refusal } from "../support/model.js";
import { SKIFF, world } from "../support/world.js";

const ROOT = resolve(import.meta.dirname, "../..");

const TYPES = `import { attempt } from "skiff";
const given = { prompt: "", directory: "." };
const properties = { n: { type: ["integer", "null"] }, tags: { type: "array", items: { enum: ["a", "b"] } } } as const;
const { value } = await attempt({ ...given, schema: { type: "object", properties, required: ["n"] } });
export const typed: { n: number | null; tags?: ("a" | "b")[] } = value;
// @ts-expect-error
export const wrong: string = value.n;
export const none: undefined = (await attempt(given)).value;
`;

function script({ model, messages, tools }) {
  if (!tools.some((tool) => tool.function.name === "StructuredOutput")) return `${messages.length} messages.`;
  if (model === "gemini-x") return { ...refusal(429, "Slow down"), headers: { "retry-after": "3600" } };
  if (messages.length === 2) return bash("git diff");
  return call("StructuredOutput", { verdict: "approve", findings: [/\+changed/.exec(messages.at(-1).content)[0]] });
}

test("the examples type-check and run on Node from the installed tarball", async () => {
  using w = world({ script, files: { file: "" }, git: true });
  w.put("file", "changed\n");
  w.put("~/.config/opencode/skiff.json", {
    provider: { lab: { models: { "claude-x": {}, "gpt-4": {}, "gemini-x": {} } } },
  });
  // Packed from a copy without its scripts, since npm would build again under the other tests' feet.
  w.put("~/copy/package.json", { ...manifest, scripts: {} });
  for (const name of manifest.files) cpSync(resolve(ROOT, name), w.path(`~/copy/${name}`), { recursive: true });
  // npm would spend most of the test compressing the executable, so it is packed empty and filled once it is installed.
  truncateSync(w.path("~/copy/dist/skiff"));
  w.put("~/host/package.json", { type: "module" });
  w.put("~/host/types.ts", TYPES);
  w.sh(
    `cd ~/host && npm install --offline --silent "./$(npm pack --offline --silent ../copy)" && cp node_modules/skiff/examples/*.mjs .`,
  );
  writeFileSync(w.path("~/host/node_modules/skiff/dist/skiff"), readFileSync(SKIFF));

  const node = (args, cwd) => w.skiff(args, { bin: "node", cwd });
  const tsc = (...args) =>
    node(
      [
        `${ROOT}/node_modules/typescript/bin/tsc`,
        "--noEmit",
        "--strict",
        "--module",
        "nodenext",
        "--target",
        "es2022",
        ...args,
      ],
      w.path("~/host"),
    );
  const withNode = ["--checkJs", "--skipLibCheck", "--typeRoots", `${ROOT}/node_modules/@types`, "--types", "node"];
  expect(await tsc("types.ts")).toMatchObject({ code: 0, stdout: "" });
  expect(await tsc(...withNode, "review-panel.mjs", "resumed-thread.mjs")).toMatchObject({ code: 0, stdout: "" });

  const panel = await node([w.path("~/host/review-panel.mjs"), "lab/claude-x", "lab/gpt-4", "lab/gemini-x"]);
  expect(panel).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("lab/claude-x (claude, $0.00): approve\n  - +changed\n"),
  });
  expect(panel.stdout).toMatch(/gemini-x abstains \(rate-limit until .*2 of 3 approve/s);

  const turn = (prompt) => node([w.path("~/host/resumed-thread.mjs"), w.path("~/thread.json"), prompt]);
  expect(await turn("first")).toMatchObject({ code: 0, stdout: "2 messages.\n" });
  expect(await turn("second")).toMatchObject({ code: 0, stdout: "4 messages.\n" });
}, 180_000);
