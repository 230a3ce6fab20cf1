// Sessions with how each stands, from the index alone.
import { existsSync } from "node:fs";
import { type SessionStatus, statusOf } from "../present/status.ts";
import { fingerprint } from "../workspace/fingerprint.ts";
import { worktreeAt } from "../workspace/worktrees/record.ts";
import type { SessionSurvey } from "./backend.ts";
import { isAlive } from "./owner.ts";
import type { SessionInfo, SessionQuery } from "./state.ts";
import type { Store } from "./store.ts";

export async function survey(store: Store, query: SessionQuery, { freshness = false } = {}): Promise<SessionSurvey[]> {
  const fingerprints = new Map<string, Promise<string>>();

  async function isStale(
    { verdict, place: { root } }: SessionInfo,
    status: SessionStatus,
  ): Promise<boolean | undefined> {
    if (!freshness || !verdict || status !== verdict.status || !existsSync(root)) return undefined;
    return (await fingerprints.getOrInsertComputed(root, fingerprint)) !== verdict.tree;
  }

  return Promise.all(
    store.list(query).map(async (stored) => {
      const members = store.family(stored);
      const waiting = members.reduce((sum, member) => sum + (member.owner ? (member.waiting ?? 0) : 0), 0);
      // A run that has ended in good order since the index was read is not taken for one that died.
      const info = hasDied(stored) ? ended(store.info(stored.id) ?? stored) : { ...stored, waiting };
      const status = statusOf(info);
      return {
        ...info,
        status,
        totalCost: members.reduce((sum, { cost }) => sum + cost, 0),
        unpriced: members.some(({ unpriced }) => unpriced) || undefined,
        stale: await isStale(info, status),
        worktree: info.place.repository && worktreeAt(info.place.root)?.name,
      };
    }),
  );
}

/** The index of store format 1 names no owner, so there a run that began and never ended is known by its times. */
const hasDied = ({ owner, busy = 0, idle = 0 }: SessionInfo): boolean => (owner ? !isAlive(owner) : busy > idle);

const ended = (info: SessionInfo): SessionInfo =>
  hasDied(info) ? { ...info, owner: undefined, waiting: 0, outcome: "interrupted" } : info;
