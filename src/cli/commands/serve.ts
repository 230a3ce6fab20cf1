import { messageOf, Problem } from "../../base/errors.ts";
import { log } from "../../base/log.ts";
import { stdout } from "../../base/output.ts";
import { keepSecret } from "../../base/secrets.ts";
import { onStopSignal } from "../../base/signals.ts";
import { claimedVersion } from "../../base/version.ts";
import { USERNAME } from "../../client/protocol.ts";
import { loadConfig } from "../../config/load.ts";
import type { Settings } from "../../config/schema.ts";
import { claimsV1 } from "../../opencode/version.ts";
import { type Address, listen } from "../../server/listen.ts";
import { defineCommand } from "../command.ts";
import { bareHostname, parsePort, passwordFromEnvironment, randomPassword, servingBackend } from "../serving.ts";

export default defineCommand({
  flags: {
    hostname: { value: "HOST", help: "The address to listen on (default 127.0.0.1)" },
    port: { value: "PORT", help: "The port to listen on (default 4096, or any if that is taken)" },
    cors: { value: "ORIGIN…", multiple: true, takesMore: () => true, help: "Web origins that may call it" },
    stdio: { help: "Print the address as JSON, and stop when stdin closes" },
    mdns: { help: "Not available: skiff does not announce itself on the network" },
    "mdns-domain": { value: "NAME", help: "Not available" },
  },
  details: "The password is OPENCODE_SERVER_PASSWORD or OPENCODE_PASSWORD. If neither is set, one is made and printed.",
  async run(_, flags) {
    const { stdio, mdns } = flags;
    const configured = await configuredServer();
    const { hostname = configured.hostname ?? "127.0.0.1" } = flags;
    const cors = [...(configured.cors ?? []), ...(flags.cors ?? [])];
    if (mdns) throw new Problem("--mdns is not available: skiff does not announce itself. Give clients its address.");
    const port = portOf(flags.port ?? configured.port?.toString(), stdio);
    const given = passwordFromEnvironment();
    const made = given || claimsV1 ? undefined : randomPassword();
    keepSecret(made);

    const server = await listen(
      servingBackend(),
      { hostname: bareHostname(hostname), port },
      {
        username: process.env.OPENCODE_SERVER_USERNAME || USERNAME,
        password: given || made,
        origins: cors.map(originOf),
      },
    );
    const stopped = new Promise<number>((resolve) => {
      onStopSignal(resolve);
      if (stdio) void Bun.stdin.text().then(() => resolve(0));
    });
    if (stdio) stdout.line(JSON.stringify({ url: server.url, password: made }));
    else stdout.line(`${readyPrefix()}server listening on ${server.url}${made ? `\nserver password ${made}` : ""}`);
    const code = await stopped;
    await server.close();
    return code;
  },
});

/** A config that does not load is reported by each request that needs it, where a host can show the cause. */
async function configuredServer(): Promise<NonNullable<Settings["server"]>> {
  try {
    return (await loadConfig({ directory: process.cwd() })).settings.server ?? {};
  } catch (error) {
    log("WARN", messageOf(error));
    return {};
  }
}

/** To OpenCode 1.x, 0 means the usual port first. A program that reads the address must not take that from the user. */
function portOf(given: string | undefined, stdio?: boolean): Address["port"] {
  if (given === undefined) return stdio ? 0 : "usual";
  const port = parsePort(given);
  const claimsV2 = claimedVersion !== undefined && !claimsV1;
  return port === 0 && !stdio && !claimsV2 ? "usual" : port;
}

/** Hosts wait for the line that the version they expect would print. */
function readyPrefix(): string {
  if (claimsV1) return "opencode ";
  return claimedVersion ? "" : "skiff ";
}

function originOf(text: string): string {
  const url = URL.parse(text);
  if (!url?.host) throw new Problem(`--cors needs an origin such as http://localhost:5173, not "${text}".`);
  return `${url.protocol}//${url.host}`;
}
