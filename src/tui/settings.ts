// OpenCode's tui.json. A fault in it is a warning: it must not keep anyone from working.
import { join } from "node:path";
import { switchedOn } from "../base/env.ts";
import { messageOf, Problem } from "../base/errors.ts";
import { paths } from "../base/paths.ts";
import { readText, statOf } from "../config/disk.ts";
import { ancestors, findPlace } from "../config/place.ts";
import { pathIn } from "../config/sources.ts";
import { isObject } from "../base/json.ts";
import type { Tree } from "../config/tree.ts";

export interface Settings {
  /** The one on this machine that they are for. */
  directory: string;
  theme?: string;
  /** Overrides what the terminal says of its background. */
  themeMode?: "dark" | "light";
  keybinds: Tree;
  leaderTimeout: number;
  attention: boolean;
  /** Diffs never stand side by side. */
  stacked?: boolean;
  /** Where themes are looked for, weakest first. */
  folders: string[];
  warnings: string[];
}

export function readJson(file: string): Tree {
  const text = readText(file);
  let value: unknown;
  try {
    value = Bun.JSONC.parse(text.trim() || "{}");
  } catch (error) {
    throw new Problem(`${file} is not valid JSON (${messageOf(error)}). Mend or remove it.`, "config");
  }
  if (!isObject(value)) throw new Problem(`${file} is not a JSON object. Mend or remove it.`, "config");
  return value;
}

export function loadSettings(directory: string): Settings {
  const place = switchedOn("DISABLE_PROJECT_CONFIG") ? undefined : findPlace(directory);
  const project = place ? ancestors(place.directory, place.root).reverse() : [];
  const extra = [pathIn("OPENCODE_CONFIG_DIR") ?? []].flat();
  const filesIn = (folders: string[]) =>
    folders.flatMap((folder) => [join(folder, "tui.json"), join(folder, "tui.jsonc")]).filter(statOf);
  const files = [
    ...filesIn([paths.config]),
    ...[pathIn("OPENCODE_TUI_CONFIG") ?? []].flat(),
    ...filesIn([...project.flatMap((folder) => [folder, join(folder, ".opencode")]), ...extra]),
  ];
  const folders = [paths.config, ...project.map((folder) => join(folder, ".opencode")), ...extra];
  const settings: Settings = { directory, keybinds: {}, leaderTimeout: 2000, attention: true, folders, warnings: [] };
  for (const file of files) {
    try {
      const {
        theme,
        theme_mode: mode,
        keybinds,
        leader_timeout: timeout,
        attention,
        diff_style: diffs,
      } = readJson(file);
      if (typeof theme === "string") settings.theme = theme;
      if (mode === "dark" || mode === "light") settings.themeMode = mode;
      if (typeof diffs === "string") settings.stacked = diffs === "stacked";
      if (isObject(keybinds)) Object.assign(settings.keybinds, keybinds);
      if (typeof timeout === "number" && timeout > 0) settings.leaderTimeout = timeout;
      if (isObject(attention) && typeof attention.enabled === "boolean") settings.attention = attention.enabled;
    } catch (error) {
      settings.warnings.push(messageOf(error));
    }
  }
  return settings;
}
