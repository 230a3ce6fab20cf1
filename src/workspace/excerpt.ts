import { mask } from "../base/secrets.ts";
import { clip } from "../base/text.ts";

/** A line cut to `length`, keeping the part at `focus` in view. Keys are masked first: half of one would go unnoticed. */
export function excerpt(line: string, length: number, focus = 0): string {
  if (line.length <= length) return line;
  const masked = mask(line);
  const from = focus < length / 2 ? 0 : mask(line.slice(0, focus)).length - Math.floor(length / 4);
  return clip(from > 0 ? `…${masked.slice(from, from + length)}` : masked, length).toWellFormed();
}
