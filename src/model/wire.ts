// The contract between a resolved model and the code that speaks its API.
import type { ModelFailure } from "./error.ts";
import type { Exchange } from "./exchange.ts";
import type { ReplyBuilder } from "./reply.ts";
import type { Media, Message, ModelInfo, ModelRequest, ToolSpec } from "./types.ts";

/** How a server departs from the common form. Some are known beforehand, some learnt from a refusal. */
export interface Quirks {
  /** The name of the output limit, `max_tokens` if unset. */
  maxTokens?: "max_completion_tokens" | "omit";
  /** The field in which reasoning goes back, where `content` means a thinking part. If unset, the one in which it came. */
  reasoningField?: string;
  refusesReasoning?: boolean;
  /** Every assistant message needs the reasoning field, even if empty. */
  demandsReasoning?: boolean;
  /** A message with only calls needs `""` as its content. Other servers refuse just that. */
  refusesNullContent?: boolean;
  /** Top-level fields to leave out. */
  refusedFields?: string[];
  /** Call ids must be nine letters and digits. */
  shortCallIDs?: boolean;
  /** A user message may not come straight after another, or after a tool result. */
  alternates?: boolean;
  /** Calls made by another model need Gemini's stand-in for a thought signature. */
  signsCalls?: boolean;
  /** Bedrock serves it only through an inference profile, such as `us.`. */
  needsProfile?: boolean;
  /** It caches a prompt only if the request names its conversation. */
  wantsCacheKey?: boolean;
  /** Every property in a tool's schema needs a type. */
  typedSchemas?: boolean;
  /** It may cut a prompt that is too long, without a word, instead of refusing it. */
  cutsPrompts?: boolean;
}

/** Where a model is served, and how. */
export interface Endpoint {
  info: ModelInfo;
  baseURL?: string;
  /** The provider's `options`, such as `region`. */
  settings: Record<string, unknown>;
  quirks: Quirks;
  /** The wire must not look for credentials, as in a replay. */
  keyless: boolean;
  /** Told of the `system_fingerprint` in a chat completion, before any of the reply is passed on. */
  onFingerprint?: (fingerprint: string) => void;
}

/** What an AI SDK package is made with: the provider's `options`, with `fetch` and the address filled in. */
export type PackageSettings = Record<string, unknown> & { fetch: typeof fetch; baseURL?: string; apiKey?: string };

export interface WireAttempt {
  /** Its `options` and `headers` are complete, and its sampling values are those that the model takes. */
  request: ModelRequest & { options: Record<string, unknown>; headers: Record<string, string> };
  key?: string;
  exchange: Exchange;
  reply: ReplyBuilder;
}

/** Sends the request through `exchange`, and streams the answer into `reply`. */
export type Wire = (attempt: WireAttempt) => Promise<void>;

export type AssistantMessage = Extract<Message, { role: "assistant" }>;

/** Signatures and reasoning mean something only to the model that wrote them. */
export const isWrittenBy = (info: ModelInfo, { model }: AssistantMessage): boolean =>
  model.providerID === info.providerID && model.modelID === info.id;

export const mediaKind = ({ mime }: Media): string => (mime === "application/pdf" ? "pdf" : mime.split("/")[0]!);

export const mediaNote = ({ name, mime }: Media, why = "this model cannot take it"): string =>
  `[${name ?? "An attachment"} (${mime}) was left out, because ${why}. Tell the user if it matters.]`;

/** Whether signed or encrypted reasoning was refused: its history has been compacted, or the account has changed. */
export const isStaleReasoning = ({ kind, message }: ModelFailure): boolean =>
  kind === "rejected" &&
  /(invalid|corrupt).{0,30}signature|signature.{0,30}(invalid|not valid)|encrypted.content|thinking.{0,80}cannot be modified/i.test(
    message,
  );

/** A hash of `text` in letters and digits, which is the same in every process. */
export const shortHash = (text: string, length: number): string =>
  Bun.hash(text).toString(36).padStart(length, "0").slice(-length);

/** A model may call a tool by any name, but APIs refuse a history that holds an odd one. */
export const safeName = (name: string): string => withNameCharacters(name).slice(0, 64) || "unnamed";

/** With only the characters that every provider takes in a tool's name. */
export const withNameCharacters = (name: string): string => name.replace(/[^\w-]/g, "_");

/** Header names in lower case, so that a later layer replaces an earlier one. */
export const headersOf = (...layers: (Record<string, string> | undefined)[]): Record<string, string> =>
  Object.fromEntries(
    layers.flatMap((layer) => Object.entries(layer ?? {}).map(([name, value]) => [name.toLowerCase(), value])),
  );

/** The headers of a JSON request that is signed with a bearer key, if there is one. */
export const jsonHeaders = ({ key, request }: WireAttempt): Record<string, string> => ({
  "content-type": "application/json",
  ...(key && { authorization: `Bearer ${key}` }),
  ...request.headers,
});

export const functionTools = (tools: ToolSpec[]): object[] =>
  tools.map(({ name, description, parameters }) => ({ type: "function", function: { name, description, parameters } }));
