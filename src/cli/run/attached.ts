// What `run --attach` and `run --server` need beyond a local run.
import { resolve } from "node:path";
import { Problem } from "../../base/errors.ts";
import type { Terms } from "../../session/events.ts";
import { connectTo } from "../connect.ts";
import { AUTOMATION_FLAGS, type RunFlags } from "./flags.ts";
import type { RunTarget } from "./headless.ts";

const RECONNECT_MS = 10_000;

export function refuseLocalFlags(flags: RunFlags): void {
  const local = Object.keys(flags).find((name) => name in AUTOMATION_FLAGS || name === "pure" || name === "detach");
  if (local) throw new Problem(`--${local} cannot apply to a run on a server. Leave it out, or run without attaching.`);
}

export async function attachedTarget(url: string, flags: RunFlags, terms: Terms): Promise<RunTarget> {
  const { username, password, attach, dir } = flags;
  const there = attach === undefined ? resolve(dir ?? ".") : dir;
  const { backend, directory } = await connectTo(url, { username, password, dir: there, patienceMs: RECONNECT_MS });
  return { backend, directory, terms };
}
