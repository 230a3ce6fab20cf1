// OpenCode's theme files.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { Problem } from "../../base/errors.ts";
import { statOf } from "../../config/disk.ts";
import { isObject } from "../../base/json.ts";
import type { Tree } from "../../config/tree.ts";
import { readJson } from "../settings.ts";
import { COLOURLESS, style, SYSTEM, type Theme } from "./theme.ts";

const MOST_REFERENCES = 16;

/** Themes that come inside OpenCode. A config may well name one, and the terminal's own palette then stands in. */
const OPENCODES = (
  "aura ayu carbonfox catppuccin catppuccin-frappe catppuccin-macchiato cobalt2 cursor dracula everforest flexoki github " +
  "gruvbox kanagawa lucent-orng material matrix mercury monokai nightowl nord one-dark opencode orng osaka-jade " +
  "palenight rosepine solarized synthwave84 tokyonight vercel vesper zenburn"
).split(" ");

/** By name. A later folder's theme replaces an earlier one's. */
export function themeFiles(folders: string[]): Map<string, string> {
  const places = folders.map((folder) => join(folder, "themes")).filter((place) => statOf(place)?.isDirectory());
  return new Map(
    places.flatMap((place) =>
      readdirSync(place)
        .filter((name) => name.endsWith(".json"))
        .map((name) => [name.slice(0, -".json".length), join(place, name)] as const),
    ),
  );
}

/** `isDark` is asked only if there is a file to read. */
export async function loadTheme(name: string, folders: string[], isDark: () => Promise<boolean>): Promise<Theme> {
  if (name === "system" || COLOURLESS) return SYSTEM;
  const file = themeFiles(folders).get(name);
  if (!file && OPENCODES.includes(name)) return SYSTEM;
  if (!file)
    throw new Problem(`There is no theme "${name}". Put ${name}.json in a themes folder, or pick one with /themes.`);
  const { defs, theme: roles } = readJson(file);
  if (!isObject(roles))
    throw new Problem(`${file} has no "theme" object. Add one, or pick another theme with /themes.`);
  const dark = await isDark();
  const named: Tree = { ...roles, ...(isObject(defs) && defs) };

  /** The parameters of an SGR colour, or nothing for the terminal's own. */
  function colourOf(value: unknown, depth: number): string | undefined {
    if (value === "none" || value === "transparent") return undefined;
    if (typeof value === "number" && Number.isInteger(value) && value >= 0 && value < 256) return `5;${value}`;
    const rgb = typeof value === "string" && value.startsWith("#") && Bun.color(value, "[rgb]");
    if (rgb) return `2;${rgb.join(";")}`;
    const next = isObject(value)
      ? value[dark ? "dark" : "light"]
      : typeof value === "string"
        ? named[value]
        : undefined;
    if (next !== undefined && depth < MOST_REFERENCES) return colourOf(next, depth + 1);
    throw new Problem(
      `${file}: ${JSON.stringify(value)} is not a colour. Write #rrggbb, 0 to 255, "none" or a defined name.`,
    );
  }

  const loaded = { ...SYSTEM };
  for (const role of Object.keys(SYSTEM) as (keyof Theme)[]) {
    if (roles[role] === undefined) continue;
    const colour = colourOf(roles[role], 0);
    const layer = role.endsWith("Bg") ? 4 : 3;
    loaded[role] = colour ? style(`${layer}8;${colour}`, `${layer}9`) : (text) => text;
  }
  return loaded;
}
