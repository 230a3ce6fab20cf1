// Web search through Exa or Parallel, each of which offers it as an MCP tool.
import { switchedOn } from "../base/env.ts";
import { Problem } from "../base/errors.ts";
import { keepSecret } from "../base/secrets.ts";
import { seconds, within } from "../base/waiting.ts";
import { defineTool, type Tool } from "../tools/tool.ts";
import { resultOf } from "./mcp/content.ts";

const LIMIT_MS = 25_000;

interface Search {
  query: string;
  numResults?: number;
}

const SERVICES = {
  exa: {
    title: "Exa",
    url: "https://mcp.exa.ai/mcp",
    variable: "EXA_API_KEY",
    sign: (url: URL, key: string) => void url.searchParams.set("exaApiKey", key),
    call: (search: Search) => ({
      name: "web_search_exa",
      arguments: { numResults: 8, type: "auto", livecrawl: "fallback", ...search },
    }),
  },
  parallel: {
    title: "Parallel",
    url: "https://search.parallel.ai/mcp",
    variable: "PARALLEL_API_KEY",
    sign: (_: URL, key: string) => ({ authorization: `Bearer ${key}` }),
    call: ({ query }: Search) => ({ name: "web_search", arguments: { objective: query, search_queries: [query] } }),
  },
};

type Service = (typeof SERVICES)[keyof typeof SERVICES];

function chosenProvider(): keyof typeof SERVICES {
  const named = process.env.OPENCODE_WEBSEARCH_PROVIDER;
  if (named === "exa" || named === "parallel") return named;
  return switchedOn("ENABLE_PARALLEL") ? "parallel" : "exa";
}

export function websearchTool(): Tool {
  const provider = chosenProvider();
  const service = SERVICES[provider];
  keepSecret(process.env[service.variable]);
  return defineTool({
    name: "websearch",
    permission: "websearch",
    concurrent: true,
    description: "Search the web. Returns excerpts with their addresses.",
    parameters: {
      type: "object",
      properties: {
        query: { type: "string" },
        numResults: { type: "integer" },
        type: { type: "string", enum: ["auto", "fast", "deep"] },
        livecrawl: { type: "string", enum: ["fallback", "preferred"] },
        contextMaxCharacters: { type: "integer" },
      },
      required: ["query"],
    },
    async run(input, { guard, signal }) {
      if (!input.query.trim()) throw new Problem("The query is empty. Say what to search for.");
      await guard.permit({ permission: "websearch", patterns: [input.query], always: ["*"], metadata: input });
      const { output } = resultOf(await ask(service, input, signal));
      return { title: `${service.title}: ${input.query}`, output, metadata: { provider } };
    },
  });
}

async function ask(service: Service, search: Search, signal: AbortSignal) {
  const url = URL.parse(process.env.SKIFF_WEBSEARCH_URL || service.url);
  if (!url) throw new Problem("SKIFF_WEBSEARCH_URL is not a URL. Ask the user to correct it.");
  const key = process.env[service.variable];
  const headers = key ? service.sign(url, key) : undefined;
  const { Connection } = await import("./mcp/connection.ts");
  const settings = { type: "remote", url: url.href, headers, oauth: false } as const;
  const connection = new Connection({ name: service.title, settings, timeout: LIMIT_MS });
  const failure = (cause: string) =>
    new Problem(`${service.title} search failed: ${cause}. Try again, or use webfetch.`);
  const answer = connection
    .open()
    .then(() => connection.client.callTool(service.call(search), connection.options(signal)));
  const result = await within(LIMIT_MS, answer, signal)
    .catch((error: unknown) => Promise.reject(failure(connection.fault(error).message)))
    .finally(() => void connection.close());
  signal.throwIfAborted();
  if (!result) throw failure(`it did not answer within ${seconds(LIMIT_MS)}`);
  return result;
}
