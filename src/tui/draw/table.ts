import { hang, pad, widthOf, wrap } from "./text.ts";
import { bold, theme } from "./theme.ts";

export interface Cell {
  text: string;
  align?: "left" | "center" | "right";
}

const GAP = "  ";
const NARROWEST = 8;

/** The first row is the heading. Wide columns wrap, and where even that will not fit, each row becomes a list. */
export function table([heading = [], ...body]: Cell[][], width: number): string[] {
  const natural = heading.map((cell, at) =>
    body.reduce((most, row) => Math.max(most, widthOf(row[at]?.text ?? "")), widthOf(cell.text) || 1),
  );
  const room = width - GAP.length * (heading.length - 1);
  const total = (cap: number) => natural.reduce((sum, wanted) => sum + Math.min(wanted, cap), 0);
  if (total(NARROWEST) > room) return records(heading, body, width);
  let cap = NARROWEST;
  while (cap < room && total(cap + 1) <= room) cap++;
  const widths = natural.map((wanted) => Math.min(wanted, cap));

  const draw = (row: Cell[]) => {
    const cells = widths.map((most, at) => wrap(row[at]?.text ?? "", most));
    return Array.from({ length: Math.max(...cells.map((lines) => lines.length)) }, (_, line) =>
      cells
        .map((lines, at) => aligned(lines[line] ?? "", widths[at]!, row[at]?.align))
        .join(GAP)
        .trimEnd(),
    );
  };
  const rows = body.map(draw);
  const spaced = rows.some((lines) => lines.length > 1);
  return [
    ...draw(heading).map(bold),
    theme.border(widths.map((most) => "─".repeat(most)).join(GAP)),
    ...rows.flatMap((lines, at) => (spaced && at ? ["", ...lines] : lines)),
  ];
}

function aligned(text: string, width: number, align: Cell["align"]): string {
  const spare = Math.max(width - widthOf(text), 0);
  return pad(" ".repeat(align === "right" ? spare : align === "center" ? spare >> 1 : 0) + text, width);
}

function records(heading: Cell[], body: Cell[][], width: number): string[] {
  return (body.length ? body : [[]]).flatMap((row, at) => [
    ...(at ? [""] : []),
    ...heading.flatMap(({ text }, column) =>
      hang(wrap(`${bold(text)}: ${row[column]?.text ?? ""}`, width - 2), "", "  "),
    ),
  ]);
}
