/**
 * OpenCode's wildcards, over the whole text: `*` is any run of characters, `?` is one, `\` equals `/`,
 * and a final ` *` also matches nothing. It takes at most pattern × text steps, whatever the input.
 */
export function matches(pattern: string, text: string): boolean {
  if (pattern === "*") return true;
  const [want, have] = [pattern.replaceAll("\\", "/"), text.replaceAll("\\", "/")];
  return scan(want, have) || (want.endsWith(" *") && scan(want.slice(0, -2), have));
}

function scan(pattern: string, text: string): boolean {
  let [p, t, star, resume] = [0, 0, -1, 0];
  while (t < text.length) {
    if (pattern[p] === "*") [star, resume] = [p++, t];
    else if (pattern[p] === "?" || pattern[p] === text[t]) [p, t] = [p + 1, t + 1];
    else if (star >= 0) [p, t] = [star + 1, ++resume];
    else return false;
  }
  while (pattern[p] === "*") p++;
  return p === pattern.length;
}
