// The agent, the permission mode, skills and looks.
import { Problem } from "../../base/errors.ts";
import type { Mode } from "../../policy/types.ts";
import type { App } from "../app.ts";
import { theme } from "../draw/theme.ts";
import { loadTheme, themeFiles } from "../draw/theme-files.ts";
import { remember } from "../memory.ts";
import { pick } from "../panels/picker.ts";

/** How long a terminal gets to say what its background is. */
const BACKGROUND_MS = 150;

function cycleAgent(app: App, by: number): Promise<unknown> {
  const { conversation } = app;
  app.inTurn(() => {
    const names = conversation.overview?.agents.map(({ name }) => name) ?? [];
    conversation.setAgent(names.at((names.indexOf(conversation.agent) + by) % names.length) ?? conversation.agent);
    return conversation.refresh();
  });
  return app.caughtUp;
}

export const nextAgent = (app: App): Promise<unknown> => cycleAgent(app, 1);
export const previousAgent = (app: App): Promise<unknown> => cycleAgent(app, -1);

export async function pickAgent(app: App, query: string): Promise<void> {
  const { conversation } = app;
  const items = (await app.backend.overview(conversation.scope)).agents.map(({ name, description }) => ({
    label: name,
    detail: description,
    value: name,
    current: name === conversation.agent,
  }));
  const name = items.find(({ value }) => value === query)?.value ?? (await pick(app, { title: "Agent", items, query }));
  if (!name) return;
  conversation.setAgent(name);
  await conversation.refresh();
}

const MODE_CHOICES: [Mode | "config", string][] = [
  ["config", "Only the rules in your config"],
  ["default", "Ask before every tool"],
  ["accept-edits", "Edit freely; ask before the rest"],
  ["full", "Never ask; no sandbox. A deny holds"],
];

export async function pickMode(app: App, query: string): Promise<void> {
  const { conversation } = app;
  const now = conversation.mode ?? "config";
  const items = MODE_CHOICES.map(([value, detail]) => ({ label: value, detail, value, current: value === now }));
  const note = conversation.overview?.auto ? "With --auto, whatever would be asked is approved." : undefined;
  const named = items.find(({ value }) => value === query)?.value;
  const mode = named ?? (await pick(app, { title: "Permission mode", note, items, query }));
  if (!mode) return;
  await conversation.setMode(mode === "config" ? undefined : mode);
  await conversation.refresh();
}

export async function pickSkill(app: App, query: string): Promise<void> {
  const skills = (await app.backend.commands(app.conversation.scope)).filter(({ source }) => source === "skill");
  if (!skills.length) throw new Problem("No skills were found. A skill is a file .opencode/skills/NAME/SKILL.md.");
  const items = skills.map(({ name, description }) => ({ label: name, detail: description, value: name }));
  const name = await pick(app, { title: "Skill", items, query });
  if (name) app.draft.text = `/${name} ${app.draft.text}`;
}

export async function applyTheme({ settings, terminal, background }: App, name: string): Promise<void> {
  let dark = settings.themeMode !== "light";
  if (!settings.themeMode && name !== "system") {
    terminal.askBackground();
    const guess = !/;(7|15)$/.test(process.env.COLORFGBG ?? "");
    dark = await Promise.race([background.promise, Bun.sleep(BACKGROUND_MS).then(() => guess)]);
  }
  Object.assign(theme, loadTheme(name, settings.folders, dark));
}

export async function pickTheme(app: App, query: string): Promise<void> {
  const { folders, theme: configured } = app.settings;
  const items = [
    { label: "system", detail: "Your terminal's own colours", value: "system" },
    ...[...themeFiles(folders).keys()].map((name) => ({ label: name, value: name })),
  ];
  const name = await pick(app, { title: "Theme", items, query });
  if (!name) return;
  await applyTheme(app, name);
  remember({ theme: name, themeOver: configured });
  app.flash(`Theme ${name}. What is already printed keeps its colours.`);
}

export function toggleThinking(app: App): void {
  remember({ thinking: (app.thinking = !app.thinking) });
  app.flash(app.thinking ? "Reasoning is shown from here on" : "Reasoning is folded from here on");
}

export function toggleTodos(app: App): void {
  const { state, busy } = app.conversation;
  if (state?.todos.length) app.showTodos = !(app.showTodos ?? busy);
  else app.flash("There is no todo list");
}
