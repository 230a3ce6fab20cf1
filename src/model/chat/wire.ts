// OpenAI's chat completions, which nearly every server speaks.
import { createParser } from "eventsource-parser";
import { Problem } from "../../base/errors.ts";
import { log } from "../../base/log.ts";
import { clip } from "../../base/text.ts";
import { ModelError } from "../error.ts";
import { isObject, own, parseJSON } from "../../base/json.ts";
import type { Attempt, Endpoint, Quirks, Wire } from "../wire.ts";
import { MessageWriter } from "./messages.ts";
import { ChunkReader, failureIn } from "./stream.ts";

/** Options that config writes as the AI SDK names them. All others go as they are. */
const OPTION_NAMES: Record<string, string> = {
  reasoningEffort: "reasoning_effort",
  textVerbosity: "verbosity",
  promptCacheKey: "prompt_cache_key",
  parallelToolCalls: "parallel_tool_calls",
  serviceTier: "service_tier",
  reasoningFormat: "reasoning_format",
};
/** How long a server may keep the stream open after its finish, to send the usage. */
const LINGER_MS = 2000;

/** An address under `baseURL`, with the query that it has or that `options.queryParams` gives. */
export function addressOf({ baseURL, settings }: Pick<Endpoint, "baseURL" | "settings">, path: string): string {
  const url = new URL(baseURL!);
  url.pathname = url.pathname.replace(/(\/chat\/completions)?\/*$/, "") + path;
  if (isObject(settings.queryParams)) {
    for (const [name, value] of Object.entries(settings.queryParams)) url.searchParams.set(name, String(value));
  }
  return url.href;
}

export function chatWire(endpoint: Endpoint): Wire {
  const { info } = endpoint;
  if (!endpoint.baseURL) {
    throw new Problem(
      `Provider "${info.providerID}" has no address. Set its options.baseURL in your config.`,
      "config",
    );
  }
  const address = addressOf(endpoint, "/chat/completions");
  const under = (quirks: Quirks) => ({ quirks, writer: new MessageWriter(info, quirks) });
  let learnt = under(endpoint.quirks);
  const habit = { unfinished: 0 };

  return async (attempt) => {
    const { request, key, exchange } = attempt;
    const headers = {
      "content-type": "application/json",
      ...(key && { authorization: `Bearer ${key}` }),
      ...request.headers,
    };
    for (let trial = learnt; ;) {
      const { quirks, writer } = trial;
      // The messages come last, so that a request's bytes start with those of the one before.
      const head = JSON.stringify(fields(endpoint, quirks, request)).slice(0, -1);
      const body = [`${head},"messages":[`, ...writer.write(request.system, request.messages), "]}"];
      try {
        const response = await exchange.fetch(address, { method: "POST", headers }, body);
        // A guess at a refusal's cause is kept only once it has helped.
        learnt = trial;
        return await readReply(response, attempt, habit);
      } catch (error) {
        const change = error instanceof ModelError && (await import("./adapt.ts")).adapt(quirks, error.failure, body);
        if (!change) throw error;
        log(
          "INFO",
          `${info.providerID} refused a request (${error.message}); sending it with ${JSON.stringify(change)}`,
        );
        trial = under({ ...quirks, ...change });
      }
    }
  };
}

function fields({ info, settings }: Endpoint, quirks: Quirks, request: Attempt["request"]): object {
  const body: Record<string, unknown> = {
    model: info.wireID,
    stream: true,
    stream_options: settings.includeUsage === false ? undefined : { include_usage: true },
    temperature: request.temperature,
    top_p: request.topP,
    top_k: request.topK,
    prompt_cache_key: settings.setCacheKey ? request.sessionID : undefined,
  };
  if (quirks.maxTokens !== "omit") body[quirks.maxTokens ?? "max_tokens"] = request.maxOutputTokens;
  if (request.tools.length) {
    body.tool_choice = request.toolChoice ?? "auto";
    body.tools = request.tools.map(({ name, description, parameters }) => ({
      type: "function",
      function: { name, description, parameters },
    }));
  }
  const { extraBody, ...options } = request.options;
  for (const [name, value] of Object.entries(options)) body[own(OPTION_NAMES, name) ?? name] = value;
  if (body.max_completion_tokens) delete body.max_tokens;
  Object.assign(body, settings.extraBody, extraBody);
  for (const name of quirks.refusedFields ?? []) delete body[name];
  return body;
}

/** `habit` counts the latest replies in a row that looked whole and yet had no finish reason. */
async function readReply(
  response: Response,
  { exchange, reply, request }: Attempt,
  habit: { unfinished: number },
): Promise<void> {
  const chunks = new ChunkReader(reply);
  const seen: { events?: true; done?: true; failure?: string; garbled?: string } = {};
  const take = (data: string, event?: string): void => {
    seen.events = true;
    if (seen.done || seen.failure || seen.garbled || !data.trim()) return;
    if (data.trim() === "[DONE]") return void (seen.done = true);
    const chunk = parseJSON(data);
    const failure = isObject(chunk) && failureIn(chunk);
    if (failure || event === "error") seen.failure = failure ? JSON.stringify(failure) : data;
    else if (isObject(chunk)) chunks.take(chunk);
    // Events with no blank line between them come as one.
    else if (data.includes("\n")) for (const line of data.split("\n")) take(line);
    else if (data.startsWith("{")) seen.garbled = data;
  };
  const parser = createParser({
    onEvent: ({ data, event }) => take(data, event),
    // Older llama.cpp servers report a failure in a field of their own.
    onError: ({ field, value }) => field === "error" && take(value ?? "", "error"),
  });

  const reader = response.body?.getReader();
  const decoder = new TextDecoder();
  let plain = "";
  let linger: Timer | undefined;
  try {
    for (let bytes; reader && !seen.done && !seen.failure && !seen.garbled && (bytes = await exchange.read(reader));) {
      const text = decoder.decode(bytes, { stream: true });
      if (!seen.events) plain += text;
      parser.feed(text);
      if (reply.finish) linger ??= setTimeout(() => void reader.cancel(), LINGER_MS);
    }
  } catch (error) {
    // Once the reply is finished, a broken connection loses only the usage.
    if (!reply.finish || !(error instanceof ModelError)) throw error;
  } finally {
    clearTimeout(linger);
  }
  if (seen.done) void drain(reader!);
  parser.feed("\n\n");

  if (!seen.events && plain.trim() && !plain.startsWith(":")) {
    const whole = parseJSON(plain);
    if (!isObject(whole)) {
      const start = clip(plain.trim(), 200);
      throw exchange.failure(
        "transient",
        `The answer is not a chat completion; check the baseURL. It starts: ${start}`,
      );
    }
    take(JSON.stringify(whole), whole.choices ? undefined : "error");
    reply.finish ??= "stop";
  }
  if (seen.failure) throw await exchange.refused(seen.failure);
  if (seen.garbled && !reply.finish)
    throw exchange.failure("transient", `The stream held broken JSON: ${clip(seen.garbled, 200)}`);
  if (reply.finish) habit.unfinished = 0;
  else {
    // A proxy may close a broken stream with [DONE], so one such reply is asked for again. Some servers never give a reason.
    const written = Number(reply.totals.completion);
    const looksWhole = written > 0 || reply.blocks.some(({ type }) => type === "call") || habit.unfinished > 1;
    if (!seen.done || !chunks.callsAreWhole || !looksWhole || ++habit.unfinished < 2) throw exchange.unfinished();
    reply.finish = written >= request.maxOutputTokens! ? "length" : "stop";
  }
  chunks.end();
}

/** A response that is read to its end leaves its connection for the next request. */
async function drain(reader: Pick<ReadableStreamDefaultReader<Uint8Array>, "read" | "cancel">): Promise<void> {
  const timer = setTimeout(() => void reader.cancel(), LINGER_MS).unref();
  try {
    while (!(await reader.read()).done);
  } catch {
    // The reply is already whole.
  }
  clearTimeout(timer);
}
