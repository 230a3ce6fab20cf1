// Tells secrets from ordinary text, by their names and by their look.

/** A secret as it was found. With `leads` it could be ordinary text, and counts only right after one of those. */
export interface Finding {
  name: string;
  value: string;
  leads?: string[];
  /** Its mask must depend on its value, even if it is the first of its name. */
  exact?: boolean;
}

/** A name that always means a credential. */
const CREDENTIAL =
  /SECRET|PASSW(OR)?D|PASSPHRASE|TOKEN(?![A-Z])|(API|ACCESS|PRIVATE|MASTER|SIGNING|ENCRYPTION)_?KEY|(^|_)(PASS|PW|PAT|AUTHORIZATION)(_|$)|_PWD$/;
/** A name that may as well mean a sort key or a way to log in. */
const MAYBE_CREDENTIAL = /(^|_)(KEYS?|TOKENS|AUTH|CREDENTIALS?|CREDS|COOKIE|SALT|PEPPER|SK)(_|$)/;
/** A name of something that is public, or that only describes a credential. */
const DESCRIPTION =
  /PUBLIC_KEY|PUBLISHABLE|_(UR[LI]|ENDPOINT|FILE|PATH|DIR|SOCK|NAME|USER(NAME)?|HOST|PORT|DOMAIN|REGION|TYPE|MODE|HEADER|PREFIX|LENGTH|LIMIT|TTL|TIMEOUT|EXPIR\w+|ALGORITHM|HELPER|COMMAND|VERSION|(?<!(SECRET|ACCESS_KEY)_)ID)$/;
/** Config is read more warily than that: there, any field or header with such a name is taken to hold a credential. */
export const SECRET_FIELD =
  /key$|secret|token$|password|passphrase|authorization|cookie|credential|(^|[-_])(auth|pat)$/i;
const VENDOR_KEY = /^(sk-|[sr]k_live_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|npm_|hf_|AIza)[\w-]{20,}$/;
const PLACEHOLDER =
  /^(true|false|yes|no|on|off|null|none|\d{1,3}|password|secret|token|\W+)$|^[<{[].*[>}\]]$|^\$[{(]|^\$[A-Z_]+$|\$\{\w+\}|\[secret:|\byour[-_ ]|x{6}|\*{4}|\.{3}$|change[-_]?me|placeholder/i;

/** A mask looks like a name and its value, or a user and a password. So it is read as a placeholder, which hides nothing. */
const withoutMasks = (text: string) => text.replace(/\[secret:[\w.~-]+\]/g, "****");

const spelled = (name: string) =>
  name
    .replace(/([a-z])([A-Z])/g, "$1_$2")
    .replace(/\W+/g, "_")
    .toUpperCase();

/** How surely a variable, a setting, a header or a flag of this name holds a credential. */
export function secrecyOf(name: string): "sure" | "maybe" | "harmless" | "unknown" {
  const words = spelled(name);
  if (DESCRIPTION.test(words)) return "harmless";
  if (CREDENTIAL.test(words)) return "sure";
  return MAYBE_CREDENTIAL.test(words) ? "maybe" : "unknown";
}

/** Whether a person could have made it of words and small numbers, as in `staging-eu2` or `userProfileCache`. */
function isWords(text: string): boolean {
  return text.split(/[-_.,:/@\s~]+/).every((part) => {
    const letters = part.replace(/\d{1,4}$/, "");
    const words = letters.match(/[A-Z]?[a-z]{2,}|[A-Z]{2,}$|^[A-Za-z]$/g) ?? [];
    const isSayable = (word: string) => word.length < 15 && !/[^aeiouy]{6}/i.test(word);
    const areLong = words.length < 3 || letters.length >= 4 * words.length;
    return words.join("") === letters && areLong && words.every(isSayable);
  });
}

/** A random key may start with a slash too, so the first folder has to be a word. */
export const isPath = (value: string): boolean =>
  /^(~|\.\.?|\$HOME|\$PWD)\/|^\/([a-z]+|Users|Volumes|Library)\/|^[\w./-]+\.(json|pem|key|p12|crt|txt|ya?ml)$/.test(
    value,
  );

const isRandom = (value: string) =>
  value.length >= 8 && !/^\d{1,11}$/.test(value) && !isWords(value) && !isPath(value) && !PLACEHOLDER.test(value);

/** The credential itself, out of a header's value such as `Bearer KEY`. */
export const withoutScheme = (value: string): string => value.replace(/^(Bearer|Basic|token) +/i, "");

/** The secrets in a variable or a setting. `lead` is the text before the value, if that is not plain `NAME=`. */
export function secretsInValue(name: string, whole: string, lead?: string): Finding[] {
  if (whole.includes("://")) return secretsInURLs(whole, name);
  const value = withoutScheme(whole.trim());
  if (VENDOR_KEY.test(value)) return [{ name, value }];
  const secrecy = secrecyOf(name);
  if (secrecy === "harmless" || secrecy === "unknown" || !value || value.includes("-----BEGIN")) return [];
  if (isRandom(value)) {
    // A list of keys is printed one at a time as well, and a program may take a `#` for the start of a comment.
    const parts = value.split(/[\s,#]+/).filter((part) => part !== value && part.length >= 12 && isRandom(part));
    return [value, ...parts].map((one) => ({ name, value: one }));
  }
  if (secrecy === "maybe" || isPath(value) || PLACEHOLDER.test(value)) return [];
  return [{ name, value, leads: [`${name}=`, `${name}="`, `${name}='`, ...(lead ? [lead] : [])] }];
}

/** Passwords, tokens that stand for the user's name, keys in a query and the last part of a webhook's address. */
function secretsInURLs(written: string, name: string): Finding[] {
  const text = withoutMasks(written);
  const found: Finding[] = [];
  for (const [, user = "", password] of text.matchAll(/:\/\/([^\s/:@"']*)(?::([^\s/"']+))?@/g)) {
    if (user.length >= 20 && isRandom(user)) found.push({ name: `${name}.token`, value: user });
    if (!password || password === user || PLACEHOLDER.test(password)) continue;
    const leads = isRandom(password) ? undefined : [`://${user}:`];
    const decoded = new URLSearchParams(`=${password.replace(/[+&]/g, encodeURIComponent)}`).get("")!;
    for (const value of new Set([password, decoded])) found.push({ name: `${name}.password`, value, leads });
  }
  for (const [, key, value] of text.matchAll(/[?&;]([\w-]+)=([^\s&;"']+)/g))
    if (!value!.includes("://")) found.push(...secretsInValue(key!, value!));
  const hook = /hook/i.test(name + text) ? /:\/\/\S+\/([\w-]{20,})\/?$/.exec(text)?.[1] : undefined;
  return hook && isRandom(hook) ? [...found, { name: `${name}.token`, value: hook }] : found;
}

/** `NAME=value`, `name: value` or `"name": "value"`. The value is only looked at, since it may hold further settings. */
const SETTING =
  /(?<![\w.-])([\w.-]{1,100})["']?[ \t]*[=:](?!\/\/)[ \t]*(?="((?:[^"\\]|\\.){0,8192})"|'([^']{0,8192})'|([^\r\n]{0,4096}))/g;
/** Settings may overlap, so without a limit one odd line could keep skiff busy for seconds. */
const MOST_SETTINGS = 2000;
/** The same in `.netrc` and in XML. */
const SPACED_SETTING = /(?<![\w/-])(password|passphrase)(?:[ \t]+"?|>)([^\s<"=:]+)/g;
/** In a file that is there to hold secrets, this is one under any name. */
const LONG_TOKEN = /^(?=.*[a-z])(?=.*[A-Z])(?=.*\d)[\w+/=-]{24,}$/;

/** The secrets in a file of settings, be it dotenv, shell, INI, YAML, TOML or JSON. */
export function secretsInSettings(written: string): Finding[] {
  const text = withoutMasks(written);
  const found: Finding[] = [];
  for (const match of text.matchAll(SETTING).take(MOST_SETTINGS)) {
    const [start, name = "", doubled, single, bare] = match;
    const quote = bare === undefined ? text[match.index + start.length] : "";
    const inList = /[?&;]/.test(text[match.index - 1] ?? "");
    const value = doubled ?? single ?? bare!.replace(inList ? /[\s&;"'].*/ : /\s+#.*|\s+$/, "");
    if (bare && /^(\{\s*("|$)|\[\s*("|\{|$))/.test(bare)) continue;
    const isToken = secrecyOf(name) === "unknown" && LONG_TOKEN.test(value) && isRandom(value);
    found.push(...(isToken ? [{ name, value }] : secretsInValue(name, value, start + quote)));
    if (doubled?.includes("\\")) found.push(...secretsInValue(name, doubled.replace(/\\(["\\$`])/g, "$1")));
  }
  for (const [whole, name = "", value = ""] of text.matchAll(SPACED_SETTING))
    found.push(...secretsInValue(name, value, whole.slice(0, -value.length)));
  return [...found, ...secretsInURLs(text, "url")];
}

/** As `env`, `set -x` or a diff of `.env` prints a variable. A value with brackets or a `$` is more likely code. */
const PRINTED_VARIABLE =
  /=(?<=\b([A-Z][A-Z\d_]{1,80}|_auth(?:Token)?)=)["']?([^\s\0"'`$(){}[\]<>;,\\]{12,4096})(?=[\s\0"'])/g;
const PRINTED_LOGIN = /:\/\/[^\s/@"'${}]{12,4096}@(?=[\w[])/g;
/** The end of a text that more characters could turn into one of those two. The group is the part to hold back. */
export const UNFINISHED_SECRET = /(?:\b([A-Z][A-Z\d_]{1,80}|_auth(?:Token)?)=["']?|:\/\/(?=[^\s/]*$))([^\s"']*)$/;

/** Secrets from anywhere, which a program's output gives away by what stands before them. Each must be seen to end. */
export function secretsInOutput(text: string): Finding[] {
  const found: Finding[] = [];
  if (text.includes("="))
    for (const [, name, value] of text.matchAll(PRINTED_VARIABLE))
      if (!value!.includes("://")) found.push(...secretsInValue(name!, value!));
  if (text.includes("://"))
    for (const [login] of text.matchAll(PRINTED_LOGIN)) found.push(...secretsInURLs(login, "url"));
  return found.filter(({ leads }) => !leads);
}

export const PEM_MARK = "PRIVATE KEY";
/** Room for the largest key, with a file's name before each line. */
export const LONGEST_PEM = 32_768;
const PEM_START = /-----BEGIN [A-Z\d ]*PRIVATE KEY(?: BLOCK)?-----/g;
const PEM_LINE = /[A-Za-z\d+/]{8,}={0,2}(?=[\s"'\\-])/g;
/** After this much other text, a key that has no last line is taken to be over. */
const PEM_GAP = 400;

/** The lines of private keys, whatever stands before each: a line number, a file's name, a diff's sign or `\n`. */
export function privateKeyLines(text: string): Finding[] {
  const found: Finding[] = [];
  for (const { index, 0: header } of text.matchAll(PEM_START)) {
    const rest = text.slice(index + header.length, index + LONGEST_PEM);
    const end = rest.search(/-----(END|BEGIN)/);
    const body = (end < 0 ? rest : rest.slice(0, end + 1)).replace(/\\+[nr]/g, "\n");
    let last = 0;
    for (const { index: at, 0: line } of body.matchAll(PEM_LINE)) {
      if (at - last > PEM_GAP) break;
      if (!/[A-Z]/.test(line) || (line.length < 60 && isWords(line))) continue;
      found.push({ name: "PRIVATE_KEY", value: text[index - 1] === "+" ? line.replace(/^\+/, "") : line });
      last = at + line.length;
    }
  }
  return found;
}
