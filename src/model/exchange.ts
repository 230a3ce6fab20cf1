import { codeOf, messageOf } from "../base/errors.ts";
import { MEGABYTE } from "../base/io.ts";
import { compileAsUsualIfLarge } from "../base/jit.ts";
import { bypassProxyForLoopback } from "../base/network.ts";
import { maskDeep } from "../base/secrets.ts";
import { USER_AGENT } from "../base/version.ts";
import { LONGEST_TIMER } from "../base/waiting.ts";
import { encodeBody } from "./body.ts";
import { replyTooLong, ModelError, type ModelErrorKind } from "./error.ts";
import { parseJSON } from "../base/json.ts";

/** In milliseconds. `false` or 0 is no limit. */
export type Timeouts = Partial<Record<"timeout" | "headerTimeout" | "chunkTimeout", number | false>>;

const HOSTED_SILENCE = 5 * 60_000;
/** A model on a CPU can read a long prompt, or write a call that its server holds back, for this long. */
const LOCAL_SILENCE = 60 * 60_000;
const LOCAL_HOSTS = [
  // A bare name, or any IPv6 address.
  /^[^.]+$/,
  /\.(local|localhost|lan|internal|home\.arpa|ts\.net)$/,
  // Loopback and the private ranges.
  /^(0|10|127|192\.168|172\.(1[6-9]|2\d|3[01]))\.[\d.]+$/,
  // 100.64.0.0/10, which Tailscale uses.
  /^100\.(6[4-9]|[7-9]\d|1[01]\d|12[0-7])\.[\d.]+$/,
];
const MAX_REDIRECTS = 5;
const MAX_ERROR_BYTES = MEGABYTE;
/** Several times the longest reply that any model gives, at one token an event. */
const MAX_RESPONSE_BYTES = 128 * MEGABYTE;

export const isLocalHost = (url: URL): boolean => LOCAL_HOSTS.some((host) => host.test(url.hostname));
const defaultSilence = (url: URL): number => (isLocalHost(url) ? LOCAL_SILENCE : HOSTED_SILENCE);

/** The HTTP of one attempt: its time limits, its redirects, and the meaning of its failures. */
export class Exchange {
  private readonly controller = new AbortController();
  private readonly stop = () => this.controller.abort(this.caller?.reason);
  private readonly whole?: Timer;
  private silence?: Timer;
  private url?: URL;
  private foreign?: unknown;
  private received = 0;

  constructor(
    private readonly transport: typeof fetch,
    private readonly timeouts: Timeouts,
    private readonly caller?: AbortSignal,
  ) {
    caller?.throwIfAborted();
    caller?.addEventListener("abort", this.stop);
    this.whole = this.limit("timeout", timeouts.timeout, "did not finish within");
  }

  get signal(): AbortSignal {
    return this.controller.signal;
  }

  get started(): boolean {
    return this.url !== undefined;
  }

  /** Whether a plugin's or a replay's own `fetch` threw this. */
  threw(error: unknown): boolean {
    return error === this.foreign;
  }

  /** Resolves only with a success, whose body is to be taken through `read` or `text`. `pieces` make up a long body. */
  async fetch(address: string, init: RequestInit, pieces?: string[]): Promise<Response> {
    const headers = this.headersOf(init);
    if (!headers.has("user-agent")) headers.set("user-agent", USER_AGENT);
    let url = new URL(address);
    for (let redirects = 0; ; redirects++) {
      this.url = url;
      this.watch("headerTimeout", "did not answer within");
      const body = pieces ? this.bodyOf(pieces) : init.body;
      const options = { ...init, body, headers, signal: this.signal, redirect: "manual", timeout: false } as const;
      const response = await this.transport(url.href, { ...options, ...bypassProxyForLoopback(url) }).catch((error) =>
        this.broken(error),
      );
      this.watch("chunkTimeout", "was silent for");
      if (response.ok) return response;
      const location = response.status < 400 && response.headers.get("location");
      const next = location && URL.parse(location, url.href);
      if (!next) throw await this.refused(await this.text(response, MAX_ERROR_BYTES), response);
      await response.body?.cancel();
      const upgrade = next.protocol === "https:" && next.host === url.host;
      if (next.origin !== url.origin && !upgrade) {
        const advice = "Keys are not sent on to another host; if you trust it, make it the provider's baseURL.";
        throw this.failure("rejected", `${url.host} redirects to ${next.origin}${next.pathname}. ${advice}`);
      }
      if (redirects === MAX_REDIRECTS)
        throw this.failure("rejected", `${url.host} redirects in a circle. Check the baseURL.`);
      url = next;
    }
  }

  /** The next bytes of a body, or undefined at its end. */
  async read(reader: Pick<ReadableStreamDefaultReader<Uint8Array>, "read">): Promise<Uint8Array | undefined> {
    const { value } = await reader.read().catch((error) => this.broken(error));
    this.signal.throwIfAborted();
    this.silence?.refresh();
    this.received += value?.length ?? 0;
    compileAsUsualIfLarge(this.received);
    if (this.received > MAX_RESPONSE_BYTES) throw replyTooLong(`${MAX_RESPONSE_BYTES / MEGABYTE} MB`);
    return value;
  }

  async text(response: Response, most = Infinity): Promise<string> {
    const reader = response.body?.getReader();
    const pieces: Uint8Array[] = [];
    let size = 0;
    while (reader && size < most) {
      const piece = await this.read(reader);
      if (!piece) break;
      pieces.push(piece);
      size += piece.length;
    }
    return new TextDecoder().decode(Buffer.concat(pieces));
  }

  /** The error for a response, or without one for an error that came inside a stream. */
  async refused(body: string, response?: Response): Promise<ModelError> {
    const { classifyRefusal } = await import("./classify.ts");
    const headers = response && Object.fromEntries([...response.headers].filter(([name]) => name !== "set-cookie"));
    return classifyRefusal({ url: this.shownURL(), body, status: response?.status, headers });
  }

  failure(kind: ModelErrorKind, message: string): ModelError {
    return new ModelError(maskDeep({ kind, message, url: this.shownURL() }));
  }

  unfinished(): ModelError {
    return this.failure("transient", "The stream ended before the reply was finished.");
  }

  /** With `hangUp`, a response that is still open is dropped, so that the server stops generating. */
  close(hangUp: boolean): void {
    clearTimeout(this.whole);
    clearTimeout(this.silence);
    this.caller?.removeEventListener("abort", this.stop);
    if (hangUp) this.controller.abort();
  }

  /** The real `fetch` copies its body at once, so it can be given a reused buffer. Another may keep the body. */
  private bodyOf(pieces: string[]): Uint8Array | string {
    return this.transport === fetch ? encodeBody(pieces) : pieces.join("");
  }

  private headersOf(init: RequestInit): Headers {
    try {
      return new Headers(init.headers);
    } catch (error) {
      throw this.failure("rejected", `A header in the provider's config cannot be sent: ${messageOf(error)}`);
    }
  }

  /** The address without its query and user name, either of which may hold a key. */
  private shownURL(): string | undefined {
    return this.url && this.url.origin + this.url.pathname;
  }

  private watch(name: "headerTimeout" | "chunkTimeout", words: string): void {
    clearTimeout(this.silence);
    this.silence = this.limit(name, this.timeouts[name] ?? defaultSilence(this.url!), words);
  }

  private limit(name: keyof Timeouts, ms: number | false | undefined, words: string): Timer | undefined {
    if (!ms || ms < 0) return undefined;
    const message = `The provider ${words} ${ms / 1000} s. If it needs longer, raise its options.${name}.`;
    return setTimeout(() => this.controller.abort(this.failure("timeout", message)), Math.min(ms, LONGEST_TIMER));
  }

  private broken(error: unknown): never {
    this.signal.throwIfAborted();
    const given: unknown = codeOf(error);
    // A failure of the network has a code. Anything else that a stand-in for fetch throws is its own.
    if (typeof given !== "string" && this.transport !== fetch) {
      this.foreign = error;
      throw error;
    }
    const code = typeof given === "string" ? given : messageOf(error);
    const host = this.url?.host;
    if (/CERT|SELF_SIGNED|UNABLE_TO_(GET|VERIFY)/.test(code)) {
      const advice = "If it comes from a private authority, name that one's file in NODE_EXTRA_CA_CERTS.";
      throw this.failure("rejected", `The certificate of ${host} is not trusted: ${messageOf(error)}. ${advice}`);
    }
    if (/refused|FailedToOpen|ENOTFOUND|EAI_/i.test(code)) {
      throw this.failure(
        "transient",
        `Cannot connect to ${host} (${code}). Check that it is running, and the baseURL.`,
      );
    }
    throw this.failure("transient", `The connection to ${host} broke (${code}).`);
  }
}

/** One small request that is not for a reply, under the same rules. Undefined if the answer is not JSON. */
export async function fetchJSON(
  address: string,
  init: RequestInit,
  timeout: number,
  transport = fetch,
): Promise<unknown> {
  const exchange = new Exchange(transport, { timeout });
  try {
    const text = await exchange.text(await exchange.fetch(address, init));
    exchange.close(false);
    return parseJSON(text);
  } catch (error) {
    exchange.close(true);
    throw error;
  }
}
