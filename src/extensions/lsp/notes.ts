// What the model is shown of a check.
import { relative } from "node:path";
import { maskOutput } from "../../base/secrets.ts";
import { clip, plural } from "../../base/text.ts";
import type { AfterWrite } from "../../tools/tool.ts";
import { type Diagnostic, errorsIn } from "./diagnostics.ts";
import type { Report } from "./documents.ts";

const MOST_SHOWN = 20;
const MOST_OTHER_FILES = 5;

/** One server's reports, or a note on why it has none. */
export type CheckResult = Report[] | string;

export function describeOutcomes(outcomes: CheckResult[], written: string[], root: string): AfterWrite {
  const reports = byFile(outcomes.filter((outcome) => typeof outcome !== "string").flat());
  const own = reports.filter(({ path }) => written.includes(path));
  const others = reports.filter(({ path, fresh }) => !written.includes(path) && fresh.length);
  const shown = [...own, ...others.slice(0, MOST_OTHER_FILES)];

  const news = shown.filter(({ fresh }) => fresh.length).map(({ path, fresh }) => describeErrors(path, fresh));
  const older = own.flatMap(({ path, all, fresh }) => {
    const count = errorsIn(all).length - fresh.length;
    return count ? `${relative(root, path)} still has ${plural(count, "earlier error")}.` : [];
  });
  const troubles = outcomes.filter((outcome) => typeof outcome === "string");
  return {
    note: [...(news.length ? ["New errors:", ...news] : []), ...older, ...troubles].join("\n"),
    diagnostics: Object.fromEntries(shown.filter(({ all }) => all.length).map(({ path, all }) => [path, all])),
  };
}

/** Several servers may check one file. */
const byFile = (reports: Report[]): Report[] =>
  [...Map.groupBy(reports, ({ path }) => path)].map(([path, found]) => ({
    path,
    all: found.flatMap(({ all }) => all),
    fresh: found.flatMap(({ fresh }) => fresh),
  }));

function describeErrors(path: string, errors: Diagnostic[]): string {
  const lines = errors
    .slice(0, MOST_SHOWN)
    .map(
      ({ range: { start }, message }) =>
        `ERROR [${start.line + 1}:${start.character + 1}] ${clip(maskOutput(message), 1000)}`,
    );
  if (errors.length > MOST_SHOWN) lines.push(`and ${plural(errors.length - MOST_SHOWN, "more error")}`);
  return `<diagnostics file="${path}">\n${lines.join("\n")}\n</diagnostics>`;
}
