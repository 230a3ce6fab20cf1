// Carries the model's indentation over to a file that is indented otherwise.

const indentOf = (line: string): string => /^[ \t]*/.exec(line)![0];
export const isBlank = (line: string): boolean => /^[ \t\r]*$/.test(line);

/** One depth, as the model wrote it and as the file has it. */
type Level = [quoted: string, real: string];

/** Undefined if the two are nested differently: in Python or YAML that is content. */
function levelsOf(quoted: string[], real: string[]): Level[] | undefined {
  const levels = new Map<string, string>();
  for (const [index, line] of quoted.entries()) {
    if (isBlank(line)) continue;
    const from = indentOf(line);
    const to = indentOf(real[index]!);
    if ((levels.get(from) ?? to) !== to) return undefined;
    levels.set(from, to);
  }
  const sorted = [...levels].sort(([a], [b]) => depth(a) - depth(b));
  return sorted.every(([, to], index) => index === 0 || depth(to) > depth(sorted[index - 1]![1])) ? sorted : undefined;
}

const depth = (indent: string) => indent.replaceAll("\t", "    ").length;

/** `fresh`, indented as `real` is where the model wrote `quoted`. Undefined if no such indentation exists. */
export function reindent(quoted: string[], real: string[], fresh: string[]): string[] | undefined {
  const levels = levelsOf(quoted, real);
  if (levels) return shift(levels, fresh);
  // A quotation often starts at its first word.
  const rest = indentOf(quoted[0]!) === "" && levelsOf(quoted.slice(1), real.slice(1));
  if (!rest || rest.some(([from]) => from === "")) return undefined;
  return shift(rest, fresh).map((line, index) => (index > 0 || isBlank(line) ? line : indentOf(real[0]!) + fresh[0]));
}

function shift(levels: Level[], lines: string[]): string[] {
  const first = levels[0];
  const last = levels.at(-1);
  if (!first || !last || levels.every(([from, to]) => from === to)) return lines;
  const tabs = (last[1] || lines.map(indentOf).find(Boolean) || "").startsWith("\t");
  const scale = scaleOf(first, last, tabs, lines);

  return lines.map((line) => {
    if (isBlank(line)) return line;
    const indent = indentOf(line);
    const [from, to] = levels.findLast(([quoted]) => depth(quoted) <= depth(indent)) ?? first;
    const width = Math.max(0, depth(to) + Math.round((depth(indent) - depth(from)) * scale));
    const made = tabs ? "\t".repeat(width >> 2) + " ".repeat(width & 3) : " ".repeat(width);
    return (indent === from ? to : made) + line.slice(indent.length);
  });
}

/** The file's step of indentation over the model's. */
function scaleOf(first: Level, last: Level, tabs: boolean, lines: string[]): number {
  if (first !== last) return (depth(last[1]) - depth(first[1])) / (depth(last[0]) - depth(first[0]) || 1);
  const indents = lines.filter((line) => !isBlank(line)).map(indentOf);
  if (tabs === indents.some((indent) => indent.startsWith("\t"))) return 1;
  if (first[0] && first[1]) return depth(first[1]) / depth(first[0]);
  const steps = indents.map((indent) => Math.abs(depth(indent) - depth(first[0]))).filter((step) => step > 1);
  return tabs ? 4 / steps.reduce((a, b) => Math.min(a, b), 4) : 1;
}
