// A plugin's or a file's tool definitions, as tools that take the one tool path.
import * as v from "valibot";
import type { z as Zod, ZodType } from "zod";
import { messageOf, Problem } from "../../base/errors.ts";
import { isObject } from "../../base/json.ts";
import { seconds, within } from "../../base/waiting.ts";
import type { Tree } from "../../config/tree.ts";
import type { Media } from "../../model/types.ts";
import type { Tool, ToolContext, ToolResult } from "../../tools/tool.ts";
import { withNameCharacters } from "../../model/wire.ts";
import { BUILT_IN_ASKS, wholeToolAccess } from "../foreign-tools.ts";
import { outside, type PluginScope } from "./contain.ts";
import { checked, copy, PATIENCE_MS, type Plugin } from "./plugin.ts";
import { anyMap, Metadata } from "./shapes.ts";

const RUN_MS = PATIENCE_MS * 60;

const Definition = v.object({ description: v.string(), args: v.optional(anyMap, {}), execute: v.function() });

const Result = v.object({
  output: v.string(),
  title: v.optional(v.string(), ""),
  metadata: Metadata,
  attachments: v.optional(
    v.array(v.object({ mime: v.string(), url: v.string(), filename: v.optional(v.string()) })),
    [],
  ),
});

const Ask = v.object({
  permission: v.pipe(v.string(), v.notValue("trust")),
  patterns: v.array(v.string()),
  always: v.optional(v.array(v.string()), []),
  metadata: Metadata,
});

export async function toolsOf({ scope, members }: Plugin): Promise<Tool[]> {
  const tools: Tool[] = [];
  for (const [name, definition] of Object.entries(isObject(members.tool) ? members.tool : {})) {
    try {
      tools.push(await toolOf(scope, name, definition));
    } catch (error) {
      scope.report(`has a tool ${name} that cannot be used: ${messageOf(error)}`);
    }
  }
  return tools;
}

async function toolOf(scope: PluginScope, given: string, definition: unknown): Promise<Tool> {
  const { description, args, execute } = checked(Definition, definition);
  const { parameters, parse } = await argumentsOf(args);
  const name = withNameCharacters(given).slice(0, 64);
  if (BUILT_IN_ASKS.includes(name)) throw new Problem("that name is skiff's own. Choose another");
  // Rules know the file tools by one name, whoever provides them.
  const permission = name === "write" || name === "apply_patch" ? "edit" : name;
  return {
    name,
    permission,
    description,
    parameters,
    async run(input, context) {
      const parsed = await scope.run(() => parse(copy(input)));
      await context.guard.permit(wholeToolAccess(permission, input, true));
      const call = new PluginToolCall(context);
      const work = () => call.finish(scope.run(() => execute.call(definition, parsed, call.forPlugin())));
      return resultOf(await context.tracker.command(work), call.shown, scope);
    },
  };
}

/** Zod checks a call itself. Of JSON Schema, what the tool path knows is checked. */
async function argumentsOf(args: Tree): Promise<{ parameters: object; parse: (input: Tree) => unknown }> {
  const schemas = Object.values(args);
  const isZod = (schema: unknown) => isObject(schema) && "_zod" in schema;
  // Zod 3 has only `_def`.
  const isJsonSchema = (schema: unknown) => isObject(schema) && !isZod(schema) && !("_def" in schema);
  if (schemas.every(isJsonSchema))
    return {
      parameters: { type: "object", properties: copy(args), required: Object.keys(args) },
      parse: (input) => input,
    };
  if (!schemas.every(isZod))
    throw new Problem("its args must be all Zod 4 schemas, as from tool.schema, or all JSON Schemas");
  const { z } = await import("zod");
  const shape = z.object(args as Record<string, ZodType>);
  const described = Object.entries(shape.shape).map(([name, schema]) => [name, asDescribed(z, schema)] as const);
  const { $schema: _, ...parameters } = z.toJSONSchema(z.object(Object.fromEntries(described)), {
    io: "input",
    unrepresentable: "any",
    // Another copy of Zod keeps descriptions in a registry of its own.
    override: ({ zodSchema, jsonSchema }) =>
      void (jsonSchema.description ??= (zodSchema as { description?: string }).description),
  });
  async function parse(input: Tree) {
    const { success, data, error } = await shape.safeParseAsync(input);
    if (success) return data;
    throw new Problem(`Invalid arguments. Correct them and call again.\n${z.prettifyError(error)}`);
  }
  return { parameters, parse };
}

/**
 * An argument may bring its own JSON Schema. Zod throws on one that was also derived from another schema, as by
 * `describe`, so a plain schema carries it instead.
 */
function asDescribed(z: typeof Zod, schema: ZodType): ZodType {
  const own = schema._zod.toJSONSchema?.();
  if (!isObject(own)) return schema;
  const carrier = z.any().meta({ description: schema.description, ...own });
  return schema._zod.optin ? carrier.optional() : carrier;
}

/** One call, as its tool sees it. */
class PluginToolCall {
  /** What the tool has said of itself while it ran. */
  readonly shown: { title?: string; metadata?: Tree } = {};
  private readonly overdue = new AbortController();
  private asking = 0;

  constructor(private readonly context: ToolContext) {}

  forPlugin(): object {
    const { context, shown } = this;
    const { sessionID, stepID: messageID, callID, agent, place, signal } = context;
    return {
      sessionID,
      messageID,
      callID,
      agent,
      directory: place.directory,
      worktree: place.root,
      abort: AbortSignal.any([signal, this.overdue.signal]),
      metadata({ title, metadata }: typeof shown) {
        if (typeof title === "string") shown.title = title;
        if (!metadata) return;
        const plain = checked(Metadata, metadata);
        shown.metadata = plain;
        outside(() => context.progress(plain));
      },
      ask: (request: unknown) =>
        outside(async () => {
          const access = checked(Ask, request);
          this.asking++;
          await context.guard.permit(access).finally(() => this.asking--);
        }),
    };
  }

  /** The call's time limit does not run out while a person is being asked. */
  async finish(work: Promise<unknown>): Promise<unknown> {
    const boxed = work.then((value) => ({ value }));
    do {
      const done = await within(RUN_MS, boxed);
      if (done) return done.value;
    } while (this.asking);
    this.overdue.abort();
    throw new Problem(
      `The tool gave no result within ${seconds(RUN_MS)}, and may have done part of its work. Check before you repeat it.`,
    );
  }
}

const asText = (value: unknown) => (typeof value === "string" ? value : (JSON.stringify(value) ?? ""));

function resultOf(value: unknown, shown: PluginToolCall["shown"], scope: PluginScope): ToolResult {
  const whole = isObject(value) && "output" in value ? value : { output: asText(value) };
  const { output, title, metadata, attachments } = checked(Result, { ...shown, ...whole });
  const media = attachments.flatMap(({ mime, url, filename: name }): Media[] => {
    const data = /^data:[^,]*;base64,(.*)$/s.exec(url)?.[1];
    if (!data) scope.report("gave an attachment that is not a base64 data: URL, which was left out.");
    return data ? [{ type: "media", mime, data, name }] : [];
  });
  // That key would exempt the output from being cut.
  delete metadata.truncated;
  return { output, title, metadata, ...(media.length > 0 && { media }) };
}
