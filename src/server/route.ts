// How a route describes itself. One description gives its validation and its entry in the OpenAPI document.
import type { WebSocketHandler } from "bun";
import type { GenericSchema, InferOutput } from "valibot";
import type { Place } from "../base/paths.ts";
import { mask } from "../base/secrets.ts";
import type { LocalBackend } from "../session/backend.ts";
import type { Refusal } from "./refusal.ts";

/** What every request of one server shares. */
export interface Host {
  backend: LocalBackend;
  /** Where work happens when a request names no directory. */
  directory: string;
  /** Where it listens. An API that is called inside the process has no address. */
  url?: string;
  /** Turns a request into a WebSocket, and says whether it was one. Only a server on a socket can. */
  upgrade?: (request: Request, handler: WebSocketHandler<unknown>) => boolean;
  /** Aborted once every run has settled at shutdown. Event streams then flush and end. */
  closed: AbortSignal;
}

export interface Context extends Host {
  request: Request;
  /** The place that the request names. It throws if there is no such directory. */
  located: () => Place;
}

/** For a handler that is given the request's place. Its `directory` is then that place's. */
export type Located = { place: Place; directory: string };

type Schema = GenericSchema | undefined;
type Parsed<S extends Schema> = S extends GenericSchema ? InferOutput<S> : undefined;
type Names<Path> = Path extends `${string}{${infer Name}}${infer Rest}`
  ? (Name extends `${infer Bare}*` ? Bare : Name) | Names<Rest>
  : never;

export interface Route<
  Path extends string = string,
  P extends Schema = Schema,
  Q extends Schema = Schema,
  B extends Schema = Schema,
  Found = unknown,
> {
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  /** The whole path. `{name}` is one segment, and a final `{name*}` is all the rest. The first route that fits is taken. */
  path: Path;
  summary: string;
  /** Without a schema, each is a string. */
  params?: P;
  /** An object schema over strings. A name that is given more than once is an array. */
  query?: Q;
  /** A request with no body counts as `{}`. */
  body?: B;
  /** Returns a `Response`, or data to send as JSON, or nothing for the API's empty reply. It throws a `Refusal` or a `Problem`. */
  handle(
    input: Context &
      Found & {
        params: P extends GenericSchema ? InferOutput<P> : Record<Names<Path>, string>;
        query: Parsed<Q>;
        body: Parsed<B>;
      },
  ): unknown;
}

/** Makes a kind of route. `around` finds what all of its handlers are given, and may wrap what they return. */
export const routeKind =
  <Found>(
    around: (context: Context & { params: Record<string, string> }, handle: (found: Found) => unknown) => unknown,
  ) =>
  <const Path extends string, P extends Schema = undefined, Q extends Schema = undefined, B extends Schema = undefined>(
    described: Route<Path, P, Q, B, Found>,
  ): Route => ({
    ...described,
    handle: (input) => around(input as never, (found) => described.handle({ ...input, ...found } as never)),
  });

export const route = routeKind<unknown>((_, handle) => handle({}));

/** Routes that only say why skiff does not do what they ask for. */
export const refusedRoutes = (methods: Route["method"][], path: string, refusal: Refusal): Route[] =>
  methods.map((method) => ({ method, path, summary: refusal.message, handle: () => Promise.reject(refusal) }));

/** A JSON reply, in which every key that skiff holds is masked. */
export const json = (data: unknown, { status = 200, headers = {} } = {}): Response =>
  new Response(mask(JSON.stringify(data)), { status, headers: { "content-type": "application/json", ...headers } });

export interface Api {
  routes: Route[];
  /** The query parameter that names a directory. The header `x-opencode-directory` comes after it. */
  directoryParameter: string;
  /** What it answers when a handler returns nothing. Without it, that is a 204. */
  emptyReply?: unknown;
  /** The body of an error reply, unless the refusal brings its own. */
  errorBody(refusal: Refusal, path: string): object | undefined;
}
