// Every API as one function from a request to a reply. It knows nothing of sockets or passwords.
import { clip } from "../base/text.ts";
import { claimsV1 } from "../opencode/version.ts";
import { decoded, locate, readBody, readQuery, validate } from "./input.ts";
import { Refusal, refusalOf } from "./refusal.ts";
import { type Api, type Host, json, type Route } from "./route.ts";
import { v1Base } from "./v1/base.ts";

export type App = (request: Request) => Promise<Response>;

interface Mounted extends Api {
  table: { route: Route; pattern: RegExp }[];
}

/** `{name}` stands for one segment and `{name*}` for all the rest. A final slash makes no difference. */
function patternOf(path: string): RegExp {
  const source = path
    .replaceAll(".", "\\.")
    .replace(/\{(\w+)\*\}/g, "(?<$1>.*)")
    .replace(/\{(\w+)\}/g, "(?<$1>[^/]+)");
  return new RegExp(`^${source}/?$`);
}

function mount(load: () => Promise<{ default: Api }>): () => Promise<Mounted> {
  let mounted: Promise<Mounted> | undefined;
  const tabled = ({ default: api }: { default: Api }): Mounted => ({
    ...api,
    table: api.routes.map((route) => ({ route, pattern: patternOf(route.path) })),
  });
  return () => (mounted ??= load().then(tabled));
}

const BASE_ROUTES: Route[] = [
  ...v1Base.routes,
  ...["/doc", "/openapi.json"].map((path) => ({
    method: "GET" as const,
    path,
    summary: "This OpenAPI document",
    async handle() {
      const apis = await Promise.all(Object.values(APIS).map((load) => load()));
      return (await import("./openapi.ts")).openApiDocument(apis);
    },
  })),
];

/** Each API's code loads with its first request, so that health answers at once. */
const APIS = {
  base: mount(() => Promise.resolve({ default: { ...v1Base, routes: BASE_ROUTES } })),
  v1: mount(() => import("./v1/index.ts")),
  v2: mount(() => import("./v2/index.ts")),
  remote: mount(() => import("./remote/index.ts")),
};

function apiAt(path: string): Promise<Mounted> {
  // A host takes any answer from /api/info to mean 2.x, so a 1.x shim has no such route.
  if (BASE_ROUTES.some((route) => route.path === path) || (claimsV1 && /^\/api\/info\/?$/.test(path)))
    return APIS.base();
  if (path === "/api" || path.startsWith("/api/")) return APIS.v2();
  return path.startsWith("/skiff/") ? APIS.remote() : APIS.v1();
}

/** An error reply, in the shape of the API that `path` belongs to. */
export async function errorReply(path: string, error: unknown): Promise<Response> {
  const refusal = refusalOf(error);
  const { status, details } = refusal;
  const body = details.body ?? (await apiAt(path)).errorBody(refusal, path);
  return body ? json(body, { status }) : new Response(null, { status });
}

/** Inside the process, `createApp({ backend, directory, closed })` is the whole API with no socket. `admit` may throw a refusal. */
export function createApp(host: Host, admit?: (request: Request, url: URL) => void): App {
  return async (request) => {
    const url = new URL(request.url);
    try {
      admit?.(request, url);
      const api = await apiAt(url.pathname);
      const result = (await dispatch(api, host, request, url)) ?? api.emptyReply;
      // A client expects the events that it caused before its reply. Streams take a turn of the event loop to write, and one to flush.
      if (request.method !== "GET") await new Promise((next) => setImmediate(setImmediate, next));
      if (result instanceof Response) return result;
      return result === undefined ? new Response(null, { status: 204 }) : json(result);
    } catch (error) {
      return errorReply(url.pathname, error);
    }
  };
}

async function dispatch(api: Mounted, host: Host, request: Request, { pathname, searchParams }: URL): Promise<unknown> {
  const found = api.table.find(({ route, pattern }) => route.method === request.method && pattern.test(pathname));
  if (!found)
    throw new Refusal(404, `skiff has no route ${request.method} ${clip(pathname, 200)}. GET /doc lists its routes.`);
  const { route, pattern } = found;
  const segments = Object.entries(pattern.exec(pathname)!.groups ?? {});
  const params = Object.fromEntries(segments.map(([name, text]) => [name, decoded(text)]));
  return route.handle({
    ...host,
    request,
    located: () =>
      locate(host.directory, searchParams.get(api.directoryParameter), request.headers.get("x-opencode-directory")),
    params: route.params ? validate(route.params, params, "Params") : params,
    query: route.query && validate(route.query, readQuery(searchParams), "Query"),
    body: route.body && validate(route.body, await readBody(request), "Payload"),
  });
}
