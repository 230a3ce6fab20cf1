// The `skiff mcp` commands that use the servers which config names.
import { openBrowser } from "../../base/browser.ts";
import { Problem } from "../../base/errors.ts";
import { printLogs } from "../../base/log.ts";
import { columns, stderr, stdout } from "../../base/output.ts";
import { mask } from "../../base/secrets.ts";
import { oneLine } from "../../base/text.ts";
import { redact } from "../../config/redact.ts";
import type { McpServer } from "../../config/schema.ts";
import type { McpStatus } from "../../extensions/controls.ts";
import { loginState, readLogin, removeLogin, usesOAuth } from "../../extensions/mcp/logins.ts";
import { Server } from "../../extensions/mcp/server.ts";
import { commandsOf, toolsOf } from "../../extensions/mcp/tools.ts";
import { didYouMean } from "../../model/did-you-mean.ts";
import type { Project } from "../../session/projects.ts";
import { defineCommand } from "../command.ts";
import { askName, canAsk } from "../prompt.ts";
import { withProject } from "./with-project.ts";

type Servers = Map<string, McpServer>;

const withServers = <T>(work: (servers: Servers, project: Project) => Promise<T> | T): Promise<T> =>
  withProject((project) => work(new Map(Object.entries(project.config.settings.mcp ?? {})), project));

function serverNamed(servers: Servers, name: string): McpServer {
  const settings = servers.get(name);
  if (settings) return settings;
  const hint = didYouMean(name, [...servers.keys()]);
  throw new Problem(`There is no MCP server "${name}".${hint} \`skiff mcp list\` shows them.`, "not-found");
}

async function chooseServer(title: string, names: string[], ifNone: string): Promise<string> {
  if (!names.length) throw new Problem(ifNone, "not-found");
  if (names.length === 1) return names[0]!;
  if (!canAsk()) throw new Problem(`Name the server: ${names.join(", ")}.`);
  return askName(title, names);
}

/** One line that holds no key and cannot steer a terminal. */
const shown = (text: string): string => oneLine(mask(text));

const targetOf = (settings: McpServer): string =>
  shown(settings.type === "local" ? redact(settings.command).join(" ") : redact(settings.url));

function statusText(name: string, status: McpStatus): string {
  if (status.status === "needs_auth") return shown(`needs a login: run \`skiff mcp auth ${name}\``);
  return status.status === "failed" ? shown(`failed: ${status.error}`) : status.status;
}

export const list = defineCommand({
  details: "It connects to each enabled server, to tell whether it works.",
  run: () =>
    withServers(async (servers, project) => {
      if (!servers.size) return stdout.line("There are no MCP servers. `skiff mcp add` adds one.");
      const mcp = await project.mcp();
      await mcp.start();
      const rows = Object.entries(mcp.status()).map(([name, status]) => [
        shown(name),
        targetOf(servers.get(name)!),
        statusText(name, status),
      ]);
      stdout.line(columns(rows));
    }),
});

const NONE = "No MCP server here uses OAuth. `skiff mcp add NAME --url URL` adds one.";

export const auth = defineCommand({
  words: "[name]",
  details: "`skiff mcp auth list` shows which servers you are logged in to.",
  run: ([given]) =>
    withServers(async (servers, { mcp }) => {
      if (given === "list" || given === "ls") return listLogins(servers);
      const names = [...servers].filter(([, settings]) => usesOAuth(settings)).map(([name]) => name);
      const name = given ?? (await chooseServer("Log in to", names, NONE));
      serverNamed(servers, name);
      const { url, done } = await (await mcp()).signIn(name);
      stderr.line(`${shown(`To log in to ${name}, open:`)}\n${url}`);
      openBrowser(url);
      const status = await done;
      if (status.status !== "connected")
        throw new Problem(`The login is stored, but ${name} still ${statusText(name, status)}`);
      stdout.line(shown(`Logged in to ${name}.`));
    }),
});

function listLogins(servers: Servers): void {
  const rows = [...servers].flatMap(([name, settings]) =>
    usesOAuth(settings) ? [[shown(name), targetOf(settings), loginState(name, settings.url)]] : [],
  );
  stdout.line(rows.length ? columns(rows) : NONE);
}

export const logout = defineCommand({
  words: "[name]",
  details: "It forgets the tokens. To withdraw the grant itself, use the service's own settings.",
  run: ([given]) =>
    withServers(async (servers) => {
      const urls = new Map([...servers].flatMap(([name, one]) => (one.type === "remote" ? [[name, one.url]] : [])));
      const names = [...urls].filter(([name, url]) => readLogin(name, url).tokens).map(([name]) => name);
      const name = given ?? (await chooseServer("Log out of", names, "There is no stored MCP login to forget."));
      if (!removeLogin(name, urls.get(name)))
        throw new Problem(`There is no stored login for "${name}". \`skiff mcp auth list\` shows them.`, "not-found");
      stdout.line(shown(`Logged out of ${name}.`));
    }),
});

export const debug = defineCommand({
  words: "NAME",
  details:
    "It connects even to a disabled server, and copies what the server logs to stderr. Exit 0 means that it connected.",
  run: ([name = ""]) =>
    withServers(async (servers, { config }) => {
      const settings = serverNamed(servers, name);
      const timeout = settings.timeout ?? config.settings.experimental?.mcp_timeout;
      const server = new Server(
        { name, settings, timeout, directory: config.place.directory },
        { notify() {}, changed() {} },
      );
      printLogs("DEBUG");
      await server.connect();
      const { status, connection, catalogue } = server;
      const info = connection?.client.getServerVersion();
      const facts = {
        [settings.type === "local" ? "Command" : "Address"]: targetOf(settings),
        Login: usesOAuth(settings) && loginState(name, settings.url),
        Status: statusText(name, status),
        Transport: connection?.kind,
        Protocol: connection?.client.getNegotiatedProtocolVersion(),
        Server: info && `${info.name} ${info.version}`,
        Tools: toolsOf(server, new Set())
          .map((tool) => tool.name)
          .join(", "),
        Commands: commandsOf(server)
          .map((command) => `/${command.name}`)
          .join(", "),
        Resources: catalogue.resources.length + catalogue.templates.length,
      };
      await server.close();
      stdout.line(
        columns(Object.entries(facts).flatMap(([label, value]) => (value ? [[label, shown(String(value))]] : []))),
      );
      return status.status === "connected" ? 0 : 1;
    }),
});
