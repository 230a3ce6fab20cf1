/** Text as a block of code, in a fence that nothing inside it can close. */
export function fenced(text: string, language = ""): string {
  const longestInside = (text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 2);
  const fence = "`".repeat(longestInside + 1);
  return `${fence}${language}\n${text.trimEnd()}\n${fence}`;
}
