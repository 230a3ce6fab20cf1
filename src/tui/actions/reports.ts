// Facts about the session and its project, printed to scrollback.
import { cacheReports, cacheTotals, contextParts } from "../../agent/usage.ts";
import { plural } from "../../base/text.ts";
import { formatModelRef } from "../../model/ref.ts";
import { foldingText, missLines } from "../../present/cache.ts";
import { count, costText, percent, tokens } from "../../present/figures.ts";
import { standingEntries } from "../../session/state.ts";
import type { App } from "../app.ts";
import { clean, fit, hang, oneLine, pad, tilde, wrap } from "../draw/text.ts";
import { muted, theme } from "../draw/theme.ts";
import { sandboxed } from "../status.ts";
import { mcpText } from "./mcp.ts";

const COLUMN = 11;

export async function status(app: App): Promise<void> {
  const { conversation, backend } = app;
  await conversation.refresh();
  const sandbox = (conversation.sandbox = await backend.sandbox(conversation.scope));
  const { state, choice, overview, mode } = conversation;
  const servers = Object.entries(await backend.mcpStatus(conversation.scope));
  const limit = choice?.info.limit.context;
  const untrusted = overview?.untrusted ?? [];
  const unsandboxed = sandbox.active ? "lifted by full mode" : `off: ${sandbox.reason}. ${sandbox.fix ?? ""}`;
  const cache = cacheTotals(state ? cacheReports(state) : []);
  const rows = {
    Session: state && `${state.info.title}\n${state.info.id}`.trim(),
    Directory: tilde(conversation.existingDirectory),
    Check: conversation.check?.command,
    Agent: conversation.agent,
    Model: choice ? [formatModelRef(choice.ref), choice.ref.variant].filter(Boolean).join(", ") : conversation.noModel,
    Context: `${count(conversation.tokens)}${limit ? ` of ${count(limit)}` : ""} tokens`,
    Spent: state && `${tokens(conversation.charge.usage)}, ${costText(conversation.charge)}`,
    Misses: missLines(cache).join("\n"),
    Folding: foldingText(cache),
    Mode: `${mode ?? "the rules in your config"}${overview?.auto ? ", with --auto" : ""}`,
    Sandbox: sandboxed(conversation) ? `on (${sandbox.reason})` : unsandboxed,
    Trust: untrusted.length > 0 && [`${plural(untrusted.length, "part")} of config left out:`, ...untrusted].join("\n"),
    MCP: servers.map(([name, server]) => `${name}: ${mcpText(name, server)}`).join("\n"),
    Config: overview?.sources.map(tilde).join("\n"),
  };
  app.print(
    Object.entries(rows).flatMap(([name, text]) =>
      text ? hang(wrap(clean(text), app.width - COLUMN), muted(name.padEnd(COLUMN))) : [],
    ),
  );
}

const [NAME_WIDTH, FIGURES_WIDTH, BAR_WIDTH] = [22, 14, 40];

/** Draws what fills the context window: a bar for each part, in proportion to the whole request. */
export function context(app: App): void {
  const { state, choice, tokens: total } = app.conversation;
  const parts = state ? contextParts({ ...state, entries: standingEntries(state) }, total) : [];
  if (!parts.length) return app.flash("Nothing has been sent yet");
  const limit = choice?.info.limit.context;
  const room = Math.min(Math.max(app.width - NAME_WIDTH - FIGURES_WIDTH, 0), BAR_WIDTH);
  const rows = parts.map(({ name, tokens: size }) => {
    const figures = `${count(size).padStart(6)} ${percent(size / total).padStart(5)}  `;
    const bar = theme.primary("█".repeat(Math.ceil((size / total) * room)));
    return fit(pad(fit(oneLine(name), NAME_WIDTH - 1), NAME_WIDTH) + muted(figures) + bar, app.width);
  });
  const heading = `${count(total)}${limit ? ` of ${count(limit)} tokens (${percent(total / limit)})` : " tokens"}`;
  app.print([fit(`${heading} ${muted("· the parts are estimates")}`, app.width), ...rows]);
}
