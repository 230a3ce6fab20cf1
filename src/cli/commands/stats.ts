import { resolve } from "node:path";
import { columns, stderr, stdout } from "../../base/output.ts";
import { home, isWithin, repositoryOf } from "../../base/paths.ts";
import { clip, oneLine, plural } from "../../base/text.ts";
import { findPlace } from "../../config/place.ts";
import { foldingText, missLines } from "../../present/cache.ts";
import { count, costText, withUnknownCosts, percent, tokens } from "../../present/figures.ts";
import type { Calls } from "../../session/backend.ts";
import { localBackend } from "../../session/backend/local.ts";
import { defineCommand } from "../command.ts";
import { positive } from "../parse.ts";

type Group = Awaited<ReturnType<Calls["stats"]>>["days"][number];

const ROWS = 14;
const BAR_WIDTH = 20;

export default defineCommand({
  words: "[ROWS]",
  flags: {
    days: { value: "N", help: "Count only today and the N - 1 days before it" },
    project: { value: "DIR", help: "Count only that directory's project" },
    tools: { value: "N", help: "Show at most N tools" },
    models: { help: "Accepted as in OpenCode; models are always shown" },
    json: { help: "Print every row as JSON" },
  },
  details: `Each table shows at most ROWS rows, ${ROWS} unless given. Bars show tokens.`,
  async run([given], flags) {
    const days = flags.days === "0" ? 1 : positive("days", flags.days);
    const rows = positive("rows", given) ?? ROWS;
    const toolRows = positive("tools", flags.tools) ?? rows;
    const since = days && (new Date().setHours(-24 * (days - 1), 0, 0, 0) || 0);
    const root = flags.project === undefined ? undefined : repositoryOf(findPlace(resolve(flags.project)));
    const stats = await localBackend().stats({ since, root });
    if (flags.json) return stdout.line(JSON.stringify(stats, withUnknownCosts, 2));
    const { sessions, total } = stats;
    if (!sessions) return stderr.line("No model requests to count.");
    stdout.line(
      [plural(sessions, "session"), plural(total.requests, "request"), tokens(total.usage), costText(total)].join(
        " · ",
      ),
    );
    section("Day", stats.days, rows);
    section("Model", stats.models, rows);
    section("Project", stats.projects, rows);
    section("Tool", stats.tools, toolRows);
    const [misses, folding] = [missLines(stats.cache), foldingText(stats.cache)];
    if (misses.length) stdout.line(["\nCache misses", ...misses].join("\n  "));
    if (folding) stdout.line(`\nFolding ${folding}.`);
  },
});

function section(title: string, groups: Group[], most: number): void {
  if (!groups.length) return;
  const shown = groups.slice(0, most);
  const longest = shown.reduce((max, group) => Math.max(max, group.tokens), 1);
  const rows = shown.map((group) => [
    clip(oneLine(isWithin(home, group.name) ? `~${group.name.slice(home.length)}` : group.name), 60),
    String(group.requests),
    count(group.tokens),
    percent(group.cacheShare),
    costText(group),
    stdout.paint("cyan", "█".repeat(Math.ceil((group.tokens / longest) * BAR_WIDTH))),
  ]);
  stdout.line(`\n${columns([[title, title === "Tool" ? "Calls" : "Requests", "Tokens", "Cached", "Cost"], ...rows])}`);
  if (groups.length > most) stdout.line(stdout.paint("dim", `… and ${groups.length - most} more`));
}
