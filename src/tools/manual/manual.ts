// skiff's manual as a skill, so that the agent can answer about itself and edit its config with no network.
import { paths } from "../../base/paths.ts";
import { VERSION } from "../../base/version.ts";
import { readPages } from "./pages.ts" with { type: "macro" };

const PAGES = new Map(Object.entries(readPages()));

/** The page that `skiff/PAGE` names, or else the list of pages. */
export function manual(name: string): string {
  const page = PAGES.get(name.replace(/^skiff\/|\.md$/g, ""));
  if (page) return page;
  const topics = (text: string) => text.match(/(?<=^## ).+/gm)?.join("; ") ?? "";
  return [
    `The manual of skiff ${VERSION}. Load a page as a skill, by the name given here.`,
    ...[...PAGES].map(([title, text]) => `- skiff/${title}: ${topics(text)}`),
    `Change the user's settings in ${paths.config}/skiff.json and a project's in its own skiff.json, then check them with \`skiff debug config\`.`,
  ].join("\n");
}
