// What the user can tell the page to do. The slash menu and the palette both read this.
import {
  Cpu,
  Download,
  FileDiff,
  FoldVertical,
  GitFork,
  type IconNode,
  ListChecks,
  MessageSquare,
  Pencil,
  Plug,
  Plus,
  Redo2,
  ShieldCheck,
  SquareTerminal,
  SunMoon,
  Trash2,
  Undo2,
} from "lucide";
import { STATUS_WORDS } from "../present/status.ts";
import type { SessionState } from "../session/state.ts";
import { connectProvider, pickModel } from "./composer/models.ts";
import { deleteSession, exportSession, forkSession, renameSession, setCheck } from "./sessions/actions.tsx";
import { backend } from "./state/connection.ts";
import { current } from "./state/current.ts";
import { goTo, type Panel } from "./state/route.ts";
import { baseName, projectOf, sessions, titleOf } from "./state/sessions.ts";
import { nextTheme } from "./state/theme.ts";
import { type Option, pick } from "./ui/picker.tsx";

export interface Command {
  /** What follows the slash. */
  name: string;
  title: string;
  icon: IconNode;
  danger?: boolean;
  run: (argument?: string) => unknown;
}

const undoing = () => import("./review/undo.tsx");

const ALWAYS: Command[] = [
  { name: "new", title: "New session", icon: Plus, run: () => goTo({}) },
  { name: "models", title: "Pick a model", icon: Cpu, run: pickModel },
  { name: "connect", title: "Connect a provider", icon: Plug, run: connectProvider },
  { name: "theme", title: "Switch the theme", icon: SunMoon, run: nextTheme },
];

export function sessionCommands(state: SessionState): Command[] {
  const sessionID = state.info.id;
  const compact = (instructions?: string) =>
    backend.submit({ sessionID, work: { type: "compact", instructions: instructions || undefined } });
  return [
    { name: "rename", title: "Rename", icon: Pencil, run: (title) => renameSession(state.info, title) },
    { name: "fork", title: "Fork", icon: GitFork, run: () => forkSession(sessionID) },
    { name: "undo", title: "Undo the last turn", icon: Undo2, run: async () => (await undoing()).undo(state) },
    { name: "redo", title: "Redo", icon: Redo2, run: async () => (await undoing()).redo(state) },
    { name: "until", title: "Set the check", icon: ShieldCheck, run: (command) => setCheck(state.info, command) },
    { name: "compact", title: "Summarize the history", icon: FoldVertical, run: compact },
    { name: "export", title: "Save as Markdown", icon: Download, run: () => exportSession(state.info) },
    { name: "delete", title: "Delete", icon: Trash2, danger: true, run: () => deleteSession(state.info) },
  ];
}

export function allCommands(): Command[] {
  const { state } = current.value.conversation;
  if (!state) return ALWAYS;
  const open = (panel: Panel) => () => goTo({ sessionID: state.info.id, panel });
  return [
    ...ALWAYS,
    { name: "diff", title: "Review the changes", icon: FileDiff, run: open("review") },
    { name: "jobs", title: "Show the jobs", icon: ListChecks, run: open("jobs") },
    { name: "terminal", title: "Open a terminal", icon: SquareTerminal, run: open("terminal") },
    ...sessionCommands(state),
  ];
}

export async function openPalette(): Promise<void> {
  const places = (sessions.value.all ?? []).map((session) => ({
    label: titleOf(session),
    detail: baseName(projectOf(session)),
    aside: STATUS_WORDS[session.status],
    icon: MessageSquare,
    value: () => goTo({ sessionID: session.id }),
  }));
  const commands = allCommands().map(({ name, title, icon, run }) => ({
    label: title,
    detail: `/${name}`,
    icon,
    value: run,
  }));
  const options: Option<() => unknown>[] = [...places.slice(0, 5), ...commands, ...places.slice(5)];
  const run = await pick("Go to or do", "Search sessions and commands", options);
  await run?.();
}
