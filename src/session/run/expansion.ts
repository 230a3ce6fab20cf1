// Fills in a slash command. Its shell spans and `@` files are judged like the model's own calls.
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { Stop } from "../../agent/failure.ts";
import type { Part, Prompt } from "../../agent/transcript.ts";
import { newID } from "../../base/ids.ts";
import { expandHome } from "../../base/paths.ts";
import { mentions, parseTemplate } from "../../config/template.ts";
import type { Agent } from "../../config/types.ts";
import { parseModelRef } from "../../model/ref.ts";
import { bash } from "../../tools/bash.ts";
import { read } from "../../tools/read.ts";
import type { Outcome } from "../../tools/run.ts";
import type { Tool } from "../../tools/tool.ts";
import { partsOfRead } from "../attachments.ts";
import { agentNamed } from "../choice.ts";
import { commandNamed, type SlashCommand } from "../commands.ts";
import type { PromptInput } from "../events.ts";
import type { Project } from "../projects.ts";
import { Caller } from "./caller.ts";
import type { Run } from "./run.ts";

export async function expandCommand(
  run: Run,
  project: Project,
  current: Agent,
  input: PromptInput,
): Promise<Partial<Prompt>> {
  const { name, arguments: args } = input.command!;
  const command = await commandNamed(project, name);
  const target = command.agent ? agentNamed(project.config, command.agent) : current;
  const asSubtask = command.subtask ?? target.mode === "subagent";
  // A command that names another agent is no way out of plan mode.
  const agent = asSubtask || current.name === "plan" ? current : target;
  const parts = await fill(new Caller(run, project, agent), command, args);

  const named = command.model ?? (asSubtask || target !== current ? target.model : undefined);
  const ref = named ? parseModelRef(named) : input.model;
  const model = ref && command.variant ? { ...ref, variant: command.variant } : ref;
  const filled = { agent: agent.name, parts: [...parts, ...input.parts] };
  if (!asSubtask) return { ...filled, model };
  const description = command.description ?? name;
  const ownModel = named || command.variant ? model : undefined;
  return { ...filled, subtask: { agent: target.name, description, model: ownModel } };
}

async function fill(caller: Caller, command: SlashCommand, args: string): Promise<Part[]> {
  if (command.expand) return [{ type: "text", text: await command.expand(args) }];
  const spans = parseTemplate(command.template, args);
  let text = "";
  for (const span of spans) text += span.type === "text" ? span.text : await printedBy(caller, span.command);
  const parts: Part[] = [{ type: "text", text }];
  const named = spans.flatMap((span) => (span.type === "text" ? mentions(span.text) : []));
  for (const mention of new Set(named)) parts.push(...(await mentionedFile(caller, mention)));
  return parts;
}

async function printedBy(caller: Caller, command: string): Promise<string> {
  const workdir = caller.project.config.place.directory;
  const { status, output, metadata } = await call(caller, bash, { command, workdir });
  if (status === "error") return `[${output}]`;
  const needsNoRemark = metadata.exit === 0 && !metadata.truncated;
  return (needsNoRemark ? String(metadata.output) : output).trimEnd();
}

async function mentionedFile(caller: Caller, mention: string): Promise<Part[]> {
  const filePath = resolve(caller.project.config.place.directory, expandHome(mention));
  if (!existsSync(filePath)) return [];
  const outcome = await call(caller, read, { filePath });
  if (outcome.status === "error") return [{ type: "text", text: `[${outcome.output}]`, synthetic: true }];
  return partsOfRead(filePath, outcome);
}

async function call(caller: Caller, tool: Tool, input: Record<string, unknown>): Promise<Outcome> {
  const outcome = await caller.call([tool], { type: "call", id: newID("call"), name: tool.name, input });
  caller.run.signal.throwIfAborted();
  if (outcome.endsRun) throw new Stop("declined", outcome.output);
  return outcome;
}
