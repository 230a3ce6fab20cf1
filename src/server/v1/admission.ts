// Turns a 1.x prompt into input for a session. What is wrong with it is refused here, before anything is stored.
import * as v from "valibot";
import type { Part } from "../../agent/transcript.ts";
import { Problem } from "../../base/errors.ts";
import type { ModelRef } from "../../model/types.ts";
import { agentNamed, chooseModel } from "../../session/choice.ts";
import type { PromptInput } from "../../session/events.ts";
import type { Project } from "../../session/projects.ts";
import { gatherParts } from "../../session/prompt-size.ts";
import type { Session } from "../../session/session.ts";
import { agentMention } from "../mentions.ts";
import { Fields, idOf } from "../schemas.ts";
import { variantOf } from "../scope.ts";

const { optional, string, object, literal } = v;

export const MessageID = idOf("msg");
export const Model = object({ providerID: string(), modelID: string() });

const id = optional(idOf("prt"));
export const FilePart = object({
  type: literal("file"),
  id,
  url: string(),
  filename: optional(string()),
  /** One that names a client is an MCP resource. */
  source: optional(v.looseObject({ clientName: optional(string()), uri: optional(string()) })),
});

const WirePart = v.variant("type", [
  object({
    type: literal("text"),
    id,
    text: string(),
    synthetic: optional(v.boolean()),
    ignored: optional(v.boolean()),
    time: optional(object({ start: v.number(), end: optional(v.number()) })),
    metadata: optional(Fields),
  }),
  FilePart,
  object({ type: literal("agent"), id, name: string(), source: optional(Fields) }),
  object({
    type: literal("subtask"),
    id,
    prompt: string(),
    description: string(),
    agent: string(),
    model: optional(Model),
    command: optional(string()),
  }),
]);

export const PromptBody = object({
  parts: v.array(WirePart),
  messageID: optional(MessageID),
  model: optional(Model),
  agent: optional(string()),
  variant: optional(string()),
  system: optional(string()),
  noReply: optional(v.boolean()),
  tools: optional(v.record(string(), v.boolean())),
  format: optional(
    v.variant("type", [
      object({ type: literal("text") }),
      object({
        type: literal("json_schema"),
        schema: Fields,
        retryCount: optional(v.pipe(v.number(), v.integer(), v.minValue(0))),
      }),
    ]),
  ),
});

export type Wish = v.InferOutput<typeof PromptBody> & Pick<PromptInput, "command">;

export async function checkedModel(
  session: Session,
  project: Project,
  wish: Partial<Wish>,
): Promise<ModelRef | undefined> {
  // The model may be one that the project defines, and the run has yet to ask for trust.
  if (project.config.trust.skipped.length) return wish.model;
  const { info } = session.state;
  const model = await chooseModel(project, session.runtime.store, {
    agent: agentNamed(project.config, wish.agent),
    model: wish.model,
    variant: variantOf(wish.variant),
    // The model carries over from the last prompt, and its variant does not.
    info: { ...info, model: info.model && { ...info.model, variant: undefined } },
  });
  if (!wish.noReply) await project.providers.resolve(model);
  return model;
}

export async function promptOf(session: Session, wish: Wish): Promise<Omit<PromptInput, "type">> {
  const { system, tools, format, command } = wish;
  const project = await session.project();
  const agent = agentNamed(project.config, wish.agent || undefined).name;
  if (command) await (await import("../../session/commands.ts")).commandNamed(project, command.name);
  if (format?.type === "json_schema")
    (await import("../../tools/schema-check.ts")).requireUsableSchema(format.schema, "The schema");
  const model = await checkedModel(session, project, { ...wish, agent });
  const parts = await gatherParts(wish.parts, (part) => partsOf(project, part));
  const subtasks = wish.parts.filter((part) => part.type === "subtask");
  if (subtasks.length > 1)
    throw new Problem("A prompt can have one subtask part. Send the others as prompts of their own.");
  return {
    agent,
    model,
    variant: variantOf(wish.variant),
    parts,
    system,
    tools,
    command,
    format: format?.type === "json_schema" ? { schema: format.schema, retries: format.retryCount } : undefined,
    subtask: subtasks[0] && {
      agent: subtasks[0].agent,
      description: subtasks[0].description,
      model: subtasks[0].model,
    },
  };
}

const echoOf = (fields: object) => (Object.keys(fields).length ? { echo: { ...fields } } : {});

async function partsOf(project: Project, part: v.InferOutput<typeof WirePart>): Promise<Part[]> {
  switch (part.type) {
    case "text": {
      const { type, text, synthetic, ignored, ...rest } = part;
      // Text that is marked `ignored` is for people alone.
      if (ignored) return [{ type, text: "", synthetic: true, echo: part }];
      return text ? [{ type, text, synthetic: synthetic || undefined, ...echoOf(rest) }] : [];
    }
    case "file": {
      if (part.source?.clientName) return project.mcp.attach(part.source.clientName, part.source.uri ?? part.url);
      const { type: _, url, filename: name, ...rest } = part;
      const attached = await (await import("../../session/attachments.ts")).attach(project, { url, name });
      return attached.map((one) => ({
        ...one,
        ...echoOf(one.type === "file" && one.url !== url ? { ...rest, url } : rest),
      }));
    }
    case "agent":
      return agentMention(project.config, part);
    case "subtask":
      agentNamed(project.config, part.agent);
      return [{ type: "text", text: part.prompt, echo: part }];
  }
}
