import { silenceRuntime } from "../base/env.ts";
import { messageOf, Problem } from "../base/errors.ts";
import { type Level, printLogs } from "../base/log.ts";
import { stderr, stdout } from "../base/output.ts";
import { claimedVersion, VERSION } from "../base/version.ts";
import { setPluginLoader } from "../session/plugin-loader.ts";
import { type Command, GLOBAL_FLAGS } from "./command.ts";
import { commandList, help } from "./help.ts";
import { parse } from "./parse.ts";
import { reportError } from "./report-error.ts";
import { ALIASES, COMMANDS, OUT_OF_SCOPE } from "./table.ts";

/** The flags that take a value and may stand first: the global ones, and the terminal UI's. */
const LEADING_VALUES = new Set([
  "--log-level",
  "--model",
  "-m",
  "--session",
  "-s",
  "--agent",
  "--variant",
  "--mode",
  "--prompt",
  "--until",
  "--max-rounds",
]);

export async function main(argv: string[]): Promise<never> {
  silenceRuntime();
  try {
    const code = await dispatch(argv);
    if (stdout.fault) throw new Problem(`Cannot write the output: ${messageOf(stdout.fault)}. Send it somewhere else.`);
    return process.exit(code ?? 0);
  } catch (error) {
    const code = reportError(error);
    await stderr.flushed;
    return process.exit(code);
  }
}

async function dispatch(argv: string[]): Promise<number | void> {
  if (argv[0] === "--version" || argv[0] === "-v") return stdout.line(versionLine());
  const { name, rest } = findCommand(argv[0] === "help" ? [...argv.slice(1), "--help"] : argv);
  const entry = COMMANDS[name];
  if (!entry) {
    const askedForHelp = rest.includes("--help") || rest.includes("-h");
    if (!askedForHelp && rest[0]) throw new Problem(`There is no \`skiff ${name} ${rest[0]}\`.\n${commandList(name)}`);
    (askedForHelp ? stdout : stderr).line(commandList(name));
    return askedForHelp ? 0 : 1;
  }
  const command = await entry.load();
  const { words, values } = parse(rest, { ...GLOBAL_FLAGS, ...command.flags });
  if (values.help) return stdout.line(help(name, command));
  if (values.version) return stdout.line(versionLine());
  if (values.pure) process.env.OPENCODE_PURE = "1";
  if (values["print-logs"]) printLogs((values["log-level"] as Level | undefined) ?? "INFO");
  checkWords(name, command, words);
  setPluginLoader(async (config, backend) => (await import("./plugin-host.ts")).loadPlugins(config, backend));
  return command.run(words, values as never);
}

/** Flags may come before the command's name. With no name, it is the terminal UI's. */
function findCommand(argv: string[]): { name: string; rest: string[] } {
  let at = 0;
  while (argv[at]?.startsWith("-") && argv[at] !== "--") at += LEADING_VALUES.has(argv[at]!) ? 2 : 1;
  const [first = "", second = ""] = argv
    .slice(at, at + 2)
    .map((word) => (Object.hasOwn(ALIASES, word) ? ALIASES[word] : word));
  const found = (name: string, length: number) => ({ name, rest: argv.toSpliced(at, length) });
  if (OUT_OF_SCOPE.has(first)) throw new Problem(`skiff has no \`${first}\` command: ${OUT_OF_SCOPE.get(first)}.`);
  if (Object.hasOwn(COMMANDS, `${first} ${second}`)) return found(`${first} ${second}`, 2);
  return first && Object.keys(COMMANDS).some((name) => name.split(" ")[0] === first) ? found(first, 1) : found("", 0);
}

function checkWords(name: string, { words: shape = "", flags }: Command, words: string[]): void {
  const slots = shape.split(" ").filter(Boolean);
  const missing = slots.filter((slot) => !slot.startsWith("["))[words.length];
  const extra = shape.includes("…") ? undefined : words[slots.length];
  const usage = `Usage: ${["skiff", name, shape].filter(Boolean).join(" ")}`;
  // A command that requires an ID always means a session's.
  const hint = missing?.startsWith("ID") ? "\n`skiff session list` shows the ids." : "";
  if (missing) throw new Problem(`${missing} is missing. ${usage}${hint}`);
  if (extra?.startsWith("ses_") && flags && "session" in flags)
    throw new Problem(`Unexpected "${extra}". To name a session, write --session ${extra}`);
  if (extra !== undefined) throw new Problem(`Unexpected "${extra}". ${usage}`);
}

function versionLine(): string {
  if (!claimedVersion) return VERSION;
  return claimedVersion.startsWith("1.") ? claimedVersion : `opencode v${claimedVersion}`;
}
