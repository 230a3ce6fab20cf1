// Masks text that arrives in pieces, where a secret may be split between any two.
import { unpadded } from "./secret-padding.ts";
import { LONGEST_PEM, PEM_MARK, secrecyOf, UNFINISHED_SECRET } from "./secret-shapes.ts";
import { keepPrinted, keepPrivateKeys, needsNoMasking, secretsIn, unfinishedFrom, withMasks } from "./secrets.ts";

/** Enough of what was passed on to hold the name before a value. */
const CONTEXT = 128;
/** So few characters give nothing of a secret away. If the rest of it follows, that is still masked. */
const HARMLESS = 3;
const LONGEST_WORD = 4096;

/**
 * Holds back only an ending that may be the start of a secret, so a prompt or a progress line comes through at once.
 * Bytes may be passed as latin1, which keeps them as they are.
 */
export class StreamMasker {
  /** The end of what was passed on, unmasked, followed by what is held back. */
  #text = "";
  #passed = 0;

  /** A model's own words give no secret away, so only a program's output is searched for new ones. */
  constructor(private readonly origin: "program" | "model" = "program") {}

  /** Returns what is now safe to show or store. */
  write(piece: string): string {
    const text = (this.#text += piece);
    if (this.#isPlain()) return this.#advance(piece, text.length);
    this.#learn(text);
    const keyStart = openKeyStart(text);
    const safeIn = (form: string) => Math.min(this.#knownStart(form), this.#unknownStart(form, keyStart !== undefined));
    const plain = unpadded(text);
    const safe = Math.min(safeIn(text), plain ? plain.placeOf(safeIn(plain.text)) : Infinity);
    return this.#pass(Math.max(this.#passed, safe), keyStart);
  }

  /** For when a program falls quiet, perhaps at a prompt whose last letters happen to be the first of a secret. */
  pause(): string {
    const text = this.#text;
    return text.length - this.#passed > HARMLESS ? "" : this.#pass(text.length, openKeyStart(text));
  }

  /** Returns what was held back. */
  end(): string {
    if (this.#isPlain()) return "";
    this.#learn(`${this.#text}\n`);
    return this.#pass(this.#text.length);
  }

  /** A word may be unfinished, so even one digit or symbol could be the start of a secret. */
  #isPlain(): boolean {
    return this.origin === "model" && !/[^a-z\s.,!?']/i.test(this.#text) && needsNoMasking(this.#text);
  }

  #learn(text: string): void {
    if (this.origin === "program") keepPrinted(text);
    keepPrivateKeys(text);
  }

  /** Where a known secret may be starting. A model's words are not broken up for their last letters. */
  #knownStart(text: string): number {
    const start = unfinishedFrom(text);
    const endsWord = text.length - start <= HARMLESS && /[a-z\d]/i.test(text[start - 1] ?? "");
    return this.origin === "model" && endsWord ? text.length : start;
  }

  /** Where the last word starts, if it may turn out to be a secret that is not known yet. */
  #unknownStart(text: string, insideKey: boolean): number {
    let start = text.length;
    while (start > 0 && text.length - start < LONGEST_WORD && text[start - 1]! > " ") start--;
    if (insideKey) return start;
    const [, name, value = ""] = (this.origin === "program" && UNFINISHED_SECRET.exec(text.slice(start))) || [];
    const mayBeSecret = !name || value.includes("://") || ["sure", "maybe"].includes(secrecyOf(name));
    return text.length - (mayBeSecret ? value.length : 0);
  }

  #pass(upTo: number, keyStart = Infinity): string {
    const text = this.#text;
    const found = secretsIn(text);
    const to = Math.max(this.#passed, found.find(({ start, end }) => start < upTo && upTo < end)?.start ?? upTo);
    return this.#advance(withMasks(text, found, this.#passed, to), to, keyStart);
  }

  #advance(shown: string, to: number, keyStart = Infinity): string {
    const dropped = Math.max(0, Math.min(to - CONTEXT, keyStart));
    this.#text = this.#text.slice(dropped);
    this.#passed = to - dropped;
    return shown;
  }
}

/** Where a private key starts whose last line has not come yet. */
function openKeyStart(text: string): number | undefined {
  if (!text.includes(PEM_MARK)) return undefined;
  const start = text.lastIndexOf("-----BEGIN ");
  const isOpen = start >= 0 && text.length - start < LONGEST_PEM && !text.includes("-----END", start);
  return isOpen ? Math.max(0, start - 1) : undefined;
}
