// Rows with one selected, as pickers and completion show them.
import { fit, fitEnd, oneLine, pad, widthOf } from "../draw/text.ts";
import { bold, muted, theme } from "../draw/theme.ts";

export interface Row {
  label: string;
  detail?: string;
  /** Stands at the right edge, such as a key or a time. */
  aside?: string;
  current?: boolean;
}

const [NARROW, WIDEST] = [60, 100];

export const chosenPaint = (text: string): string => theme.primary(bold(text));

export const pointer = (selected: boolean): string => (selected ? theme.primary("❯ ") : "  ");

/** Single steps go round, and pages stop at the ends. */
export function moved(selected: number, step: number, count: number): number {
  if (!count) return 0;
  return Math.abs(step) === 1 ? (selected + step + count) % count : Math.max(Math.min(selected + step, count - 1), 0);
}

export function listLines(rows: Row[], selected: number, fullWidth: number, height: number): string[] {
  const width = Math.min(fullWidth, WIDEST) - 2;
  const from = Math.max(Math.min(selected - (height >> 1), rows.length - height), 0);
  const labelOf = (row: Row) => oneLine(row.label) + (row.current ? " ✓" : "");
  const widest = rows.slice(0, 500).reduce((most, row) => Math.max(most, widthOf(labelOf(row))), 0);
  const column = Math.min(widest, Math.floor(width * 0.7));
  // In a narrow window there is room beside the labels for one thing, and beside long labels only for a short one.
  const narrow = width < NARROW;
  const detailed = width - column > (narrow ? 24 : 16);
  return rows.slice(from, from + height).map((row, at) => {
    const chosen = from + at === selected;
    const aside = row.aside && !(narrow && detailed && row.detail) ? `  ${oneLine(row.aside)}` : "";
    const room = width - widthOf(aside);
    const label = (/^\S+\/\S+$/.test(row.label) ? fitEnd : fit)(labelOf(row), room);
    const painted = chosen ? chosenPaint(label) : label;
    const text = fit(detailed && row.detail ? `${pad(painted, column)}  ${muted(oneLine(row.detail))}` : painted, room);
    return pointer(chosen) + (aside ? pad(text, room) + muted(aside) : text);
  });
}
