// A request for permission, or for trust in a project's config.

import { shortPath } from "../../cli/describe.ts";
import type { Access } from "../../policy/types.ts";
import type { Answer } from "../../session/events.ts";
import type { App } from "../app.ts";
import { highlight } from "../draw/code.ts";
import { countsOf, diffLines, parseDiff } from "../draw/diff.ts";
import { fit, fold, hang, literal, oneLine, wrap } from "../draw/text.ts";
import { bold, inSystemColours, muted, theme } from "../draw/theme.ts";
import { tilde } from "../status.ts";
import { cancels, type Key, stepOf } from "../terminal/keys.ts";
import { Field } from "./field.ts";
import { moved, pointer } from "./list.ts";
import { framed, hintLine, type Panel } from "./panel.ts";

interface Option {
  label: string;
  detail?: string;
  /** Without one, it asks for a reason to reject. */
  answer?: Answer;
}

/** More rows of a diff than any window shows. */
const PREVIEW_ROWS = 200;

function titleOf({ permission, metadata, patterns }: Access, directory: string): string {
  const named = typeof metadata.filepath === "string" ? metadata.filepath : patterns.join(", ");
  const file = literal(shortPath(directory, named));
  switch (permission) {
    case "bash":
      return "Run this command?";
    case "edit":
      return `Edit ${file}?  ${typeof metadata.diff === "string" ? countsOf(parseDiff(metadata.diff)) : ""}`;
    case "read":
      return `Read ${file}?`;
    case "external_directory":
      return metadata.unsandboxed ? "Run this outside the sandbox?" : "Reach outside the project?";
    case "webfetch":
      return typeof metadata.address === "string" ? `Fetch from a ${metadata.address} address?` : "Fetch this address?";
    case "doom_loop":
      return "The model keeps making the same call. Go on?";
    case "trust":
      return `Trust the config of ${tilde(String(metadata.directory))}?`;
    default:
      return `Allow ${oneLine(permission)}?`;
  }
}

const bodyOf: typeof drawBody = (...given) => inSystemColours(() => drawBody(...given));

function drawBody(
  { permission, metadata, patterns }: Access,
  width: number,
  most?: number,
  changesOnly = false,
): string[] {
  const { command, diff } = metadata;
  const listed = (items: string[]) => items.flatMap((item) => hang(wrap(literal(item), width - 2), muted("• ")));
  if (permission === "trust") return [muted("It would:"), ...listed(patterns)];
  if (permission === "edit" && typeof diff === "string") {
    const rows = parseDiff(diff).filter(({ kind }) => !changesOnly || kind !== " ");
    return diffLines(rows, width, most);
  }
  if (typeof command === "string") {
    const lines = highlight(literal(command).split("\n"), "bash").flatMap((line) => fold(line, width - 2));
    return [...hang(lines, muted("$ ")), ...(permission === "bash" ? [] : listed(patterns))];
  }
  if (permission === "read") return [];
  const facts = Object.entries(metadata)
    .filter(([, value]) => value !== undefined && !patterns.includes(value as string))
    .map(([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`);
  return listed([...patterns.filter((pattern) => pattern !== "*"), ...facts]);
}

function optionsOf({ permission, always }: Access): Option[] {
  if (permission === "trust")
    return [
      { label: "Trust it for this session", answer: { type: "once" } },
      { label: "Always trust it", detail: "until these parts change", answer: { type: "always" } },
      { label: "Go on without these parts", answer: { type: "reject" } },
    ];
  const what = always.includes("*") ? `every ${permission}` : always.join(", ");
  const lasting: Option = { label: `Always allow ${what}`, detail: "for this session", answer: { type: "always" } };
  return [
    { label: "Allow once", answer: { type: "once" } },
    ...(always.length ? [lasting] : []),
    { label: "Reject, and say what to do instead" },
    { label: "Reject and stop", answer: { type: "reject" } },
  ];
}

export function permissionPanel(app: App, access: Access, asker: string, answer: (answer: Answer) => void): Panel {
  const title = titleOf(access, app.conversation.directory);
  const options = optionsOf(access);
  const reasonAt = options.findIndex((option) => !option.answer);
  let selected = 0;
  let reason: Field | undefined;
  let body = { width: 0, room: 0, lines: [] as string[] };

  /** Typing starts a reason, so that a sentence meant for the draft can never end in an approval. */
  const reasonField = () => {
    if (reasonAt >= 0) selected = reasonAt;
    return reasonAt < 0 ? undefined : (reason ??= new Field("What should it do instead?"));
  };
  const showWhole = async () =>
    (await import("./pager.ts")).page(app, { title: Bun.stripANSI(title), lines: (width) => bodyOf(access, width) });

  function choose(key: Key): void {
    if (reason) {
      if (cancels(key)) reason = undefined;
      else if (key.name === "enter") answer({ type: "reject", message: reason.getValue().trim() || undefined });
      else reason.handleInput(key.sequence);
      return;
    }
    const step = stepOf(key) || Number(["right", "tab"].includes(key.name)) - Number(key.name === "left");
    const chosen = options[selected]!.answer;
    if (step) selected = moved(selected, step, options.length);
    else if (cancels(key)) answer({ type: "reject" });
    else if (key.name === "enter" && chosen) answer(chosen);
    else if (key.name === "enter") reasonField();
    else if (key.text && reasonAt < 0) selected = options.length - 1;
    else if (key.text) reasonField()?.handleInput(key.sequence);
  }

  return {
    render(fullWidth, height) {
      const width = fullWidth - 2;

      const [heading = "", ...rest] = wrap(title, width);
      const top = [...rest.map(bold), ...(asker ? [muted(fit(`Asked by ${oneLine(asker)}`, width))] : [])];
      const choices = options.flatMap(({ label, detail = "" }, at) => {
        if (reason && at === reasonAt)
          return `${pointer(true)}${theme.primary(bold("Reject:"))} ${reason.line(width - 10)}`;
        const text = at === selected ? theme.primary(bold(literal(label))) : literal(label);
        return hang(wrap(`${text} ${muted(detail)}`.trimEnd(), width - 2), pointer(at === selected));
      });
      const spacer = height > 18 ? [""] : [];
      const room = Math.max(height - 2 - top.length - choices.length - 2 * spacer.length, 2);
      if (body.width !== width || body.room !== room) {
        const lines = bodyOf(access, width, PREVIEW_ROWS);
        body = { width, room, lines: lines.length > room ? bodyOf(access, width, PREVIEW_ROWS, true) : lines };
      }
      const cut = body.lines.length > room;
      const more = theme.warning("… there is more: ctrl+f shows all of it");
      const shown = cut ? [...body.lines.slice(0, room - 1), more] : body.lines;
      const hints = reason
        ? ["enter rejects", "esc goes back"]
        : ["enter confirms", "esc rejects", "ctrl+f full screen"];
      return framed(theme.warning, heading, [
        ...top,
        ...spacer,
        ...shown,
        ...(shown.length ? spacer : []),
        ...choices,
        hintLine(hints, width),
      ]);
    },
    key: (key) => (!reason && (key.name === "ctrl+f" || key.name === "ctrl+o") ? showWhole() : choose(key)),
    paste: (text) => reasonField()?.paste(text),
  };
}
