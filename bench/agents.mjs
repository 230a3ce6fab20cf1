// How each agent is installed, pointed at the scripted model and started, and what its tools are called.
import { join, resolve } from "node:path";
import { modulesOf } from "./install.mjs";

const KEY = "sk-bench-0123456789";
/** So large that no agent compacts, and all do the same work. */
const WINDOW = 10_000_000;
const PLATFORM = `linux-${process.arch}`;
const NODE = `node-${PLATFORM}@24.23.0`;
const node = join(modulesOf(NODE), `node-${PLATFORM}/bin/node`);
const JCODE = `@1jehuang/jcode-${PLATFORM}`;
const DIST = resolve(import.meta.dirname, "../dist");

/** `npm` names the wire. */
export const openCodeConfig = (url, npm = "@ai-sdk/openai-compatible") => ({
  model: "lab/m",
  provider: {
    lab: { npm, options: { baseURL: url, apiKey: KEY }, models: { m: { limit: { context: WINDOW, output: 32_000 } } } },
  },
});

/** Adds settings, such as a `limit`, to the model in a world's config. */
export function configureModel(world, settings) {
  const config = openCodeConfig(world.model.url);
  Object.assign(config.provider.lab.models.m, settings);
  world.put("~/.config/opencode/opencode.json", config);
}

const likeOpenCode = ({ shell, path }) => ({
  wire: "chat",
  env: { OPENCODE_DISABLE_MODELS_FETCH: "1", OPENCODE_DISABLE_AUTOUPDATE: "1" },
  home: (url) => ({ ".config/opencode/opencode.json": openCodeConfig(url) }),
  run: (prompt) => ["run", "--model", "lab/m", "--auto", prompt],
  tools: {
    read: (file) => ({ name: "read", args: { [path]: file } }),
    edit: (file, oldString, newString) => ({ name: "edit", args: { [path]: file, oldString, newString } }),
    shell: (command) => ({ name: shell, args: { command, ...(shell === "bash" && { description: "Run it" }) } }),
  },
});

/** `entry` is the program's path under node_modules. */
function fromNpm(spec, entry, { onNode } = {}) {
  const program = join(modulesOf(spec), entry);
  return {
    version: spec.slice(spec.lastIndexOf("@") + 1),
    packages: onNode ? [spec, NODE] : [spec],
    folder: modulesOf(spec),
    command: onNode ? [node, program] : [program],
  };
}

export const SKIFF = {
  id: "skiff",
  name: "skiff",
  folder: DIST,
  command: [join(DIST, "skiff")],
  ...likeOpenCode({ shell: "bash", path: "filePath" }),
  // The peers run with no sandbox, which `--auto` would keep.
  run: (prompt) => ["run", "--model", "lab/m", "--mode", "full", prompt],
};

const codexShell = (cmd) => ({ name: "exec_command", args: { cmd } });

export const PEERS = [
  {
    id: "opencode1",
    name: "OpenCode 1",
    ...fromNpm("opencode-ai@1.19.5", `opencode-${PLATFORM}/bin/opencode`),
    ...likeOpenCode({ shell: "bash", path: "filePath" }),
  },
  {
    id: "opencode2",
    name: "OpenCode 2",
    ...fromNpm("@opencode/cli@2.2.5", `@opencode/cli-${PLATFORM}/bin/opencode`),
    ...likeOpenCode({ shell: "shell", path: "path" }),
    run: (prompt) => ["run", "--standalone", "--model", "lab/m", "--auto", prompt],
  },
  {
    id: "pi",
    name: "pi",
    ...fromNpm("@earendil-works/pi-coding-agent@1.11.0", ".bin/pi", { onNode: true }),
    wire: "chat",
    home: (baseUrl) => ({
      ".pi/agent/models.json": {
        providers: {
          lab: { baseUrl, apiKey: KEY, api: "openai-completions", models: [{ id: "m", contextWindow: WINDOW }] },
        },
      },
    }),
    run: (prompt) => ["--offline", "-a", "-p", prompt, "--model", "lab/m"],
    tools: {
      read: (path) => ({ name: "read", args: { path } }),
      edit: (path, oldText, newText) => ({ name: "edit", args: { path, edits: [{ oldText, newText }] } }),
      shell: (command) => ({ name: "bash", args: { command } }),
    },
  },
  {
    id: "codex",
    name: "Codex",
    ...fromNpm("@openai/codex@0.177.4", ".bin/codex", { onNode: true }),
    wire: "responses",
    // With plugins, apps, analytics or the update check on, it waits seconds for the network.
    home: (url) => ({
      ".codex/config.toml": `model = "m"
model_provider = "lab"
model_context_window = ${WINDOW}
check_for_update_on_startup = false
features = { plugins = false, apps = false }
analytics = { enabled = false }
model_providers.lab = { name = "lab", base_url = "${url}", wire_api = "responses" }
`,
    }),
    run: (prompt) => ["exec", "--sandbox", "danger-full-access", "--skip-git-repo-check", prompt],
    tools: {
      read: (file) => codexShell(`cat ${file}`),
      edit: (file, from, to) =>
        codexShell(
          `apply_patch <<'END'\n*** Begin Patch\n*** Update File: ${file}\n@@\n-${from}\n+${to}\n*** End Patch\nEND`,
        ),
      shell: codexShell,
    },
  },
  {
    id: "jcode",
    name: "jcode",
    ...fromNpm(`${JCODE}@1.1.0`, `${JCODE}/bin/jcode-linux-${process.arch === "x64" ? "x86_64" : "aarch64"}.bin`),
    wire: "chat",
    env: { JCODE_NO_TELEMETRY: "1", LAB_KEY: KEY },
    home: (url) => ({
      ".jcode/config.toml": `[providers.lab]
type = "openai-compatible"
base_url = "${url}"
api_key_env = "LAB_KEY"
default_model = "m"
models = [{ id = "m", context_window = ${WINDOW} }]
`,
    }),
    run: (prompt) => [
      ..."--no-update --quiet --provider-profile lab -m m --tool-profile minimal run".split(" "),
      prompt,
    ],
    tools: {
      read: (file_path) => ({ name: "read", args: { file_path } }),
      edit: (file_path, old_string, new_string) => ({ name: "edit", args: { file_path, old_string, new_string } }),
      shell: (command) => ({ name: "bash", args: { command } }),
    },
  },
];
