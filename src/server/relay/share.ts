// Lets the user's other skiffs watch and answer the sessions that this process runs.
import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { messageOf } from "../../base/errors.ts";
import { isLocked, tryLock } from "../../base/file-lock.ts";
import { log } from "../../base/log.ts";
import { paths } from "../../base/paths.ts";
import type { LocalBackend } from "../../session/backend.ts";
import { thisProcess } from "../../session/owner.ts";
import type { App } from "../app.ts";
import { filesOf, USERNAME } from "./sockets.ts";

/** The lock is free once its function has been collected, so it is kept here for the life of the process. */
const locks: unknown[] = [];

/** Without a socket the sessions still run, and others see them through the store. So a failure is only logged. */
export function shareSessions(backend: LocalBackend): void {
  try {
    listen(backend);
  } catch (error) {
    log("WARN", `Other skiffs cannot attach to this one: ${messageOf(error)}`);
  }
}

function listen(backend: LocalBackend): void {
  const files = filesOf(thisProcess);
  const password = crypto.randomUUID();
  locks.push(tryLock(files.lock));
  writeFileSync(files.password, password, { mode: 0o600 });
  process.on("exit", () => removeFiles(thisProcess));

  let app: Promise<App> | undefined;
  const load = async (): Promise<App> => {
    const [{ checkPassword }, { createApp }] = await Promise.all([import("../access.ts"), import("../app.ts")]);
    const host = { backend, directory: "/", closed: new AbortController().signal };
    return createApp(host, (request, url) =>
      checkPassword(request, url, { username: USERNAME, password, origins: [] }),
    );
  };
  const fetch = async (request: Request, server: Bun.Server<undefined>) => {
    server.timeout(request, 0);
    return (await (app ??= load()))(request);
  };
  Bun.serve({ unix: files.socket, development: false, fetch }).unref();

  const others = readdirSync(paths.sockets).filter((name) => name.endsWith(".password"));
  for (const name of others.map((file) => basename(file, ".password")))
    if (!isLocked(filesOf(name).lock)) removeFiles(name);
}

function removeFiles(processName: string): void {
  for (const file of Object.values(filesOf(processName))) rmSync(file, { force: true });
}
