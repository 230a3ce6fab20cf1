import { Problem } from "../../base/errors.ts";
import { stdout } from "../../base/output.ts";
import { mask } from "../../base/secrets.ts";
import { oneLine } from "../../base/text.ts";
import { configFile, editConfig, serverPath, writtenValue } from "../../config/edit.ts";
import { findPlace } from "../../config/place.ts";
import type { McpServer } from "../../config/schema.ts";
import { splitWords } from "../../config/template.ts";
import { isUrl } from "../../config/tree.ts";
import { defineCommand, type Values } from "../command.ts";
import { askText, canAsk } from "../prompt.ts";

const FLAGS = {
  url: { value: "URL", help: "The address of a remote server" },
  header: { value: "NAME=VALUE", multiple: true, help: "A header for a remote server" },
  env: { value: "NAME=VALUE", multiple: true, help: "A variable for a local server" },
  project: { help: "Add it to this project's config, not to your own" },
} as const;

const USAGE = "skiff mcp add NAME --url URL, or skiff mcp add NAME -- COMMAND…";

export default defineCommand({
  words: "[name] [command…]",
  flags: FLAGS,
  details: "Put -- before a command that has flags. Write a key as {env:NAME} to keep it out of the file.",
  async run([given, ...words], flags) {
    const asks = given === undefined || (!words.length && flags.url === undefined);
    if (asks && !canAsk()) throw new Problem(`Give a name, and an address or a command: ${USAGE}`);
    const name = (given ?? (await askText("Name"))).trim();
    if (!name || name === "__proto__") throw new Problem(`"${name}" cannot be a server's name. Choose another.`);
    const server = await serverFrom(words, flags);

    const file = configFile(flags.project ? findPlace(".") : undefined);
    const path = serverPath(file, name);
    const replaced = writtenValue(file, path) !== undefined;
    editConfig(file, path, server);
    stdout.line(oneLine(mask(`${replaced ? "Replaced" : "Added"} ${name} in ${file}.`)));
    stdout.line(`${flags.project ? "`skiff trust` lets the project use it, and " : ""}\`skiff mcp list\` tries it.`);
  },
});

async function serverFrom(words: string[], flags: Values<typeof FLAGS>): Promise<McpServer> {
  if (flags.url !== undefined) return remote(words, flags);
  if (words.length) return local(words, flags);
  const line = (await askText("Address or command")).trim();
  return isUrl(line) ? remote([], { ...flags, url: line }) : local(splitWords(line), flags);
}

function local(command: string[], { env, header }: Values<typeof FLAGS>): McpServer {
  if (!command[0]) throw new Problem(`The command is empty. Usage: ${USAGE}`);
  if (isUrl(command[0])) throw new Problem(`An address goes after --url. Usage: ${USAGE}`);
  if (header) throw new Problem("--header is for a remote server. A local one takes --env.");
  return { type: "local", command, environment: pairs("--env", env) };
}

function remote(command: string[], { url = "", env, header }: Values<typeof FLAGS>): McpServer {
  if (command.length) throw new Problem(`Give an address or a command, not both. Usage: ${USAGE}`);
  if (!url.includes("{env:") && !(isUrl(url) && URL.canParse(url)))
    throw new Problem(`"${url}" is not an http or https address. Correct it.`);
  if (env) throw new Problem("--env is for a local server. A remote one takes --header.");
  return { type: "remote", url, headers: pairs("--header", header) };
}

function pairs(flag: string, given?: string[]): Record<string, string> | undefined {
  const split = (pair: string) => {
    const [, name, value] = /^([\w.-]+)(?:=|: *)([^]*)$/.exec(pair) ?? [];
    // The value is not quoted back, since it may be a key.
    if (!name) throw new Problem(`${flag} takes NAME=VALUE.`);
    return [name, value!] as const;
  };
  return given && Object.fromEntries(given.map(split));
}
