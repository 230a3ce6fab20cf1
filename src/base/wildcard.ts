const SPECIAL = /[*?/\\]/;

/**
 * OpenCode's wildcards, over the whole text: `*` is any run of characters, `?` is one, `\` equals `/`,
 * and a final ` *` also matches nothing. It takes at most pattern × text steps, whatever the input.
 */
export function matches(pattern: string, text: string): boolean {
  if (pattern === "*" || pattern === text) return true;
  // Most patterns are a permission's plain name, and every decision tries dozens of them.
  if (!SPECIAL.test(pattern)) return false;
  const want = pattern.replaceAll("\\", "/");
  const have = text.replaceAll("\\", "/");
  return scan(want, have) || (want.endsWith(" *") && scan(want.slice(0, -2), have));
}

function scan(pattern: string, text: string): boolean {
  let p = 0;
  let t = 0;
  /** The last `*` that was passed, and where in the text its run ends for now. */
  let star = -1;
  let runEnd = 0;
  while (t < text.length) {
    if (pattern[p] === "*") {
      star = p++;
      runEnd = t;
    } else if (pattern[p] === "?" || pattern[p] === text[t]) {
      p++;
      t++;
    } else if (star >= 0) {
      p = star + 1;
      t = ++runEnd;
    } else return false;
  }
  while (pattern[p] === "*") p++;
  return p === pattern.length;
}
