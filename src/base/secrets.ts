// The secrets that this process knows of, and the masks that stand for them wherever text leaves skiff.
import { mapStrings } from "./json.ts";
import { MultiSearch, SHORTEST } from "./multi-search.ts";
import { asNarrow, unpadded } from "./secret-padding.ts";
import { type Finding, PEM_MARK, privateKeyLines, secretsInOutput, secretsInValue } from "./secret-shapes.ts";

export { withoutScheme } from "./secret-shapes.ts";

/** Stands for what is left out for good, as in `debug config` or a trace's headers. */
export const REDACTED = "[redacted]";
/** Any mask. `[secret:NAME]` itself is how documents speak of masks, and is never given out. */
export const ANY_MASK = /\[secret:(?!NAME\])[\w.-]+(?:~[\da-z]+)?\]/g;

/** A shorter key is a placeholder such as `ollama`, and masking it would mangle ordinary text. */
const SHORTEST_OWN_KEY = 12;
/** A run as long as one of skiff's keys, a shorter one that is no word, or a value after a name. */
const MAY_BE_SECRET = /\S{12}|(?<!\S)(?![A-Za-z][a-z]*[.,!?]?(?!\S))\S{8}|[=:]\s*\S|password|passphrase/;
/** Output can name any number of secrets, so those known only from output are forgotten when there are this many. */
const MOST_PRINTED = 20_000;

/** `skiff` is a key that skiff itself uses, `user` comes from the user's variables or files, and `output` from neither. */
type Source = "skiff" | "user" | "output";

export interface Secret {
  name: string;
  value: string;
  source: Source;
  /** `[secret:NAME]` for the first value of a name, and `exactMask` for the others. */
  mask: string;
  /** `[secret:NAME~xxxx]`, which depends on the value and so means the same in every process. */
  exactMask: string;
}

/** A text to search for. Its first `lead` characters only announce the secret, and stay as they are. */
interface Needle {
  text: string;
  lead: number;
  secret: Secret;
}

const byValue = new Map<string, Secret>();
const byMask = new Map<string, Secret>();
const needles = new Map<string, Needle>();
let search = new MultiSearch<Needle>();
let printed = 0;
/** Finding and indexing secrets takes a few milliseconds, which a greeting would feel. So it waits for the first text that may hold one. */
let postponed: (() => void)[] | undefined = [];

/** Does work that notes secrets: before the next text is searched, and at once if one has been. */
export function beforeMasking(work: () => void): void {
  if (postponed) postponed.push(work);
  else work();
}

function catchUp(): void {
  const waiting = postponed;
  postponed = undefined;
  for (const work of waiting ?? []) work();
}

/** Whether masking can still be put off, since these data hold only short, plain words outside the `skipped` fields. */
export function needsNoMasking(value: unknown, skipped?: RegExp): boolean {
  if (!postponed) return false;
  if (typeof value === "string") return !MAY_BE_SECRET.test(value);
  if (typeof value !== "object" || value === null) return true;
  return Object.entries(value).every(([key, item]) => skipped?.test(key) || needsNoMasking(item, skipped));
}

/** Notes a key that skiff holds, so that `mask` hides it from then on. */
export function keepSecret(value: string | undefined, name = "key"): void {
  if (value && value.length >= SHORTEST_OWN_KEY) beforeMasking(() => keep({ name, value }, "skiff"));
}

/** Notes secrets of the user's. */
export function keepFindings(findings: Finding[]): void {
  beforeMasking(() => findings.forEach((finding) => keep(finding, "user")));
}

/** Notes the secrets among environment variables. */
export function keepVariables(variables: Iterable<[string, string | undefined]>): void {
  for (const [name, value = ""] of variables) {
    keepFindings(secretsInValue(name, value));
    keepPrivateKeys(`${value}\n`);
  }
}

/** Notes the secrets that a program's output gives away. The last word counts only if something follows it. */
export function keepPrinted(text: string): void {
  catchUp();
  if (printed > MOST_PRINTED) forgetPrinted();
  for (const finding of secretsInOutput(text)) keep(finding, "output");
  const narrow = asNarrow(text);
  if (narrow === text) return;
  keepPrinted(narrow);
  keepPrivateKeys(narrow);
}

export function keepPrivateKeys(text: string): void {
  if (text.includes(PEM_MARK)) for (const line of privateKeyLines(text)) register(line, "output");
}

function keep(finding: Finding, source: Source): void {
  const { name, value, leads } = finding;
  const known = byValue.get(value);
  if (known?.source === source && !leads && needles.has(value)) return;
  register(finding, source);
  if (leads) return;
  for (const [form, text] of encodings(value))
    if (text !== value) register({ name: `${name}.${form}`, value: text }, source);
}

/** How programs commonly print a value. Each form has a mask of its own, so that it too can be put back exactly. */
function encodings(value: string): [form: string, text: string][] {
  const bytes = Buffer.from(value);
  // Inside a longer text, base64 depends on the value's place in a group of three bytes.
  const base64 = [0, 1, 2].map((skip) => bytes.toString("base64", skip, bytes.length - ((bytes.length - skip) % 3)));
  return [
    ["json", JSON.stringify(value).slice(1, -1)],
    ["url", encodeURIComponent(value.toWellFormed())],
    ["bytes", bytes.toString("latin1")],
    ...base64.filter(({ length }) => length >= 16).map((text): [string, string] => ["base64", text]),
  ];
}

function register(finding: Finding, source: Source): void {
  const { value, leads = [""] } = finding;
  const secret = byValue.get(value) ?? named(finding, source);
  // Output that shows one of skiff's keys does not make it the user's to copy.
  if (source === "user" || secret.source === "output") secret.source = source;
  // Facts and replies are searched as JSON, where a quote before the value is escaped.
  for (const lead of leads.flatMap((one) => [one, JSON.stringify(one).slice(1, -1)])) {
    const needle = { text: lead + value, lead: lead.length, secret };
    if (needle.text.length < SHORTEST || needles.has(needle.text)) continue;
    needles.set(needle.text, needle);
    search.add(needle);
  }
}

function named({ name: written, value, exact: mustBeExact }: Finding, source: Source): Secret {
  const name = written.replace(/[^\w.-]+/g, "_").slice(0, 64);
  const digest = Bun.hash(value).toString(36);
  const exact = (length: number) => `[secret:${name}~${digest.slice(-length)}]`;
  let length = 3;
  while (byMask.has(exact(length)) && length < digest.length) length++;
  const plain = `[secret:${name}]`;
  const mask = mustBeExact || byMask.has(plain) || name === "NAME" || name === "PRIVATE_KEY" ? exact(length) : plain;
  const secret = { name, value, source, mask, exactMask: exact(length) };
  byValue.set(value, secret);
  byMask.set(mask, secret).set(secret.exactMask, secret);
  if (source === "output") printed++;
  return secret;
}

function forgetPrinted(): void {
  // A private key's lines stay, because a part of it may be printed without its first line.
  const goes = ({ source, name }: Secret) => source === "output" && name !== "PRIVATE_KEY";
  for (const map of [byValue, byMask]) for (const [key, secret] of map) if (goes(secret)) map.delete(key);
  search = new MultiSearch();
  for (const needle of needles.values()) {
    if (goes(needle.secret)) needles.delete(needle.text);
    else search.add(needle);
  }
  printed = 0;
}

export interface Occurrence {
  start: number;
  end: number;
  secret: Secret;
}

/** Where the known secrets stand in a text, in order. Of two that overlap, the later starts where the earlier ends. */
export function secretsIn(text: string): Occurrence[] {
  catchUp();
  const matches = matchesIn(text);
  const plain = unpadded(text);
  if (plain) {
    for (const { start, end, secret } of matchesIn(plain.text))
      matches.push({ start: plain.placeOf(start), end: plain.placeOf(end - 1) + 1, secret });
    matches.sort((a, b) => a.start - b.start || b.end - a.end);
  }
  const found: Occurrence[] = [];
  for (const { start, end, secret } of matches) {
    const covered = found.at(-1)?.end ?? 0;
    if (end > covered) found.push({ start: Math.max(start, covered), end, secret });
  }
  return found;
}

/** These may overlap. A mask that was given out is left whole, since text is masked several times on its way. */
function matchesIn(text: string): Occurrence[] {
  const matches = search.find(text);
  if (!matches.length) return [];
  const masks = [...text.matchAll(ANY_MASK)].filter(([mask]) => byMask.has(mask));
  let next = 0;
  return matches.flatMap(({ start, item: { text: needle, lead, secret } }) => {
    const end = start + needle.length;
    while (masks[next] && masks[next]!.index + masks[next]![0].length <= start) next++;
    const touchesMask = (masks[next]?.index ?? Infinity) < end;
    const isPartOfWord = lead > 0 && /\w/.test(text[end] ?? "");
    return touchesMask || isPartOfWord ? [] : { start: start + lead, end, secret };
  });
}

/** Where an ending of the text starts that more characters could turn into a known secret. */
export function unfinishedFrom(text: string): number {
  catchUp();
  return search.unfinishedFrom(text);
}

/** The text between `from` and `to`, with the occurrences replaced by their masks. */
export function withMasks(text: string, occurrences: Occurrence[], from = 0, to = text.length): string {
  let masked = "";
  for (const { start, end, secret } of occurrences) {
    if (end <= from || start >= to) continue;
    masked += text.slice(from, Math.max(from, start)) + secret.mask;
    from = end;
  }
  return masked + text.slice(from, Math.max(from, to));
}

/** Replaces every known secret, and every private key, with its mask. */
export function mask(text: string): string {
  if (text.includes(PEM_MARK)) keepPrivateKeys(`${text}\n`);
  return withMasks(text, secretsIn(text));
}

/** `mask` for what a program or a tool has printed, which may give away secrets that were not known before. */
export function maskOutput(text: string): string {
  keepPrinted(`${text}\n`);
  return mask(text);
}

/** A copy of plain data with every string masked. */
export const maskDeep = <T>(value: T): T => mapStrings(value, mask);

export function secretBehind(mask: string): Secret | undefined {
  catchUp();
  return byMask.get(mask);
}

/** Puts the real values back. A mask that this process does not know stays. */
export const unmask = (text: string): string => text.replace(ANY_MASK, (mask) => secretBehind(mask)?.value ?? mask);
