// Adds up the requests in the store. A fork's or an import's history is stored as copies, so it is never counted.
import { type CacheReport, cacheShare, NO_USAGE, requestsIn, totalTokens } from "../agent/transcript.ts";
import { type CacheTotals, cacheTotals } from "../agent/usage.ts";
import { formatModelRef } from "../model/ref.ts";
import type { Charge, Usage } from "../model/types.ts";
import { localTime } from "../present/figures.ts";
import type { Fact } from "./events.ts";
import type { Store } from "./store.ts";

export interface Figures extends Charge {
  /** For a tool, its calls. */
  requests: number;
  tokens: number;
  cacheShare: number;
}

export type Group = Figures & { name: string };

export interface StatsQuery {
  since?: number;
  /** A project's main checkout. The sessions in its worktrees count with it. */
  root?: string;
}

export interface Stats {
  sessions: number;
  total: Figures;
  days: Group[];
  models: Group[];
  projects: Group[];
  tools: Group[];
  cache: CacheTotals;
}

type RequestFact = Extract<Fact, Charge | { type: "compaction.started" }>;

const REQUESTS =
  "type IN ('step.replied', 'compaction.started', 'compaction.ended', 'cache.warmed', 'request.billed') AND time >= ?";
const ROOTS = `SELECT id, parent, ifnull(info ->> '$.place.repository', root) AS root,
  info ->> '$.metadata.replay' AS replay FROM sessions`;

class Sum {
  requests = 0;
  cost = 0;
  unpriced?: true;
  readonly usage = { ...NO_USAGE };

  add(requests: number, { usage: used, cost, unpriced }: Charge, share = 1): void {
    const { usage } = this;
    this.requests += requests;
    this.cost += cost * share;
    this.unpriced ??= unpriced;
    usage.input += used.input * share;
    usage.output += used.output * share;
    usage.reasoning += used.reasoning * share;
    usage.cacheRead += used.cacheRead * share;
    usage.cacheWrite += used.cacheWrite * share;
  }

  figures(): Figures {
    const { requests, cost, unpriced } = this;
    const usage = { ...this.usage };
    for (const key of Object.keys(usage) as (keyof Usage)[]) usage[key] = Math.round(usage[key]);
    return { requests, tokens: totalTokens(usage), usage, cacheShare: cacheShare(usage), cost, unpriced };
  }
}

class Sums extends Map<string, Sum> {
  of(name: string): Sum {
    return this.getOrInsertComputed(name, () => new Sum());
  }

  /** The dearest first. */
  groups(): Group[] {
    return [...this]
      .map(([name, sum]) => ({ name, ...sum.figures() }))
      .sort((a, b) => b.cost - a.cost || b.tokens - a.tokens);
  }
}

/** Names a time's local day. Every zone's days begin on a quarter of an hour, so the name is worked out once for each. */
function dayNamer(): (time: number) => string {
  const names = new Map<number, string>();
  return (time) => names.getOrInsertComputed(Math.floor(time / 900_000), () => localTime(time).slice(0, 10));
}

export function collectStats(store: Store, { since = 0, root }: StatsQuery): Stats {
  const rows = store.rows<{ id: string; parent: string | null; root: string; replay: unknown }>(ROOTS);
  const known = new Map(rows.map((row) => [row.id, row]));
  const topOf = (id: string): (typeof rows)[number] | undefined => {
    const row = known.get(id);
    return (row?.parent && topOf(row.parent)) || row;
  };
  const total = new Sum();
  const days = new Sums();
  const models = new Sums();
  const projects = new Sums();
  const tools = new Sums();
  const sessions = new Set<string>();
  const compacting = new Map<string, string>();
  const reports: Partial<CacheReport>[] = [];
  const dayOf = dayNamer();

  store.scan(REQUESTS, [since], ({ session, time, data }) => {
    const top = topOf(session);
    if (!top || top.replay || (root !== undefined && top.root !== root)) return;
    const fact = JSON.parse(data) as RequestFact;
    if (fact.type === "compaction.started") {
      compacting.set(session, formatModelRef(fact.model));
      return;
    }
    const model = fact.type !== "compaction.ended" ? formatModelRef(fact.model) : compacting.get(session);
    if (!model) return;
    sessions.add(top.id);
    if (fact.type === "step.replied" && (fact.cache?.miss || fact.cache?.saved)) reports.push(fact.cache);
    for (const sum of [total, days.of(dayOf(time)), models.of(model), projects.of(top.root)])
      sum.add(requestsIn(fact), fact);
    // A request is shared evenly among the calls that its reply made.
    const calls = fact.type === "step.replied" ? fact.blocks.filter((block) => block.type === "call") : [];
    for (const { name } of calls) tools.of(name).add(1, fact, 1 / calls.length);
  });
  return {
    sessions: sessions.size,
    total: total.figures(),
    days: days.groups().sort((a, b) => (a.name < b.name ? 1 : -1)),
    models: models.groups(),
    projects: projects.groups(),
    tools: tools.groups(),
    cache: cacheTotals(reports),
  };
}
