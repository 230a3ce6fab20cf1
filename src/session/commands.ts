// Slash commands: those of config, skills, and those that extensions offer.
import { resolve } from "node:path";
import { existsSync } from "node:fs";
import { Stop } from "../agent/failure.ts";
import type { Part, Prompt } from "../agent/transcript.ts";
import { Problem } from "../base/errors.ts";
import { newID } from "../base/ids.ts";
import { expandHome } from "../base/paths.ts";
import type { Command } from "../config/schema.ts";
import { mentions, parseTemplate, templateHints } from "../config/template.ts";
import type { Agent } from "../config/types.ts";
import { parseModelRef } from "../model/ref.ts";
import { bash } from "../tools/bash.ts";
import { read } from "../tools/read.ts";
import type { Tool } from "../tools/tool.ts";
import { partsOfRead } from "./attachments.ts";
import { Caller } from "./run/caller.ts";
import { agentNamed } from "./choice.ts";
import type { PromptInput } from "./events.ts";
import type { Project } from "./projects.ts";
import type { Run } from "./run/run.ts";

export interface SlashCommand extends Command {
  source: "command" | "skill" | "mcp";
  hints: string[];
  /** For one whose text is not a template. */
  expand?(args: string): Promise<string> | string;
}

function localCommands({ config }: Project): SlashCommand[] {
  const own = [...config.commands.values()].map((command): SlashCommand => ({
    ...command,
    source: "command",
    hints: templateHints(command.template),
  }));
  const skills = [...config.skills.values()].filter(({ name }) => !config.commands.has(name));
  const fromSkills = skills.map(({ name, description, body, location }): SlashCommand => {
    const expand = (args: string) =>
      [`Follow this skill, from ${location}:`, body.trim(), args].filter(Boolean).join("\n\n");
    return { name, description, template: body, source: "skill", hints: [], expand };
  });
  return [...own, ...fromSkills];
}

const offeredCommands = async ({ hooks }: Project, wanted?: string) =>
  (await hooks.commands(wanted)).map((command): SlashCommand => ({ ...command, source: "mcp", template: "" }));

export async function listCommands(project: Project, wanted?: string): Promise<SlashCommand[]> {
  await project.config.fetchSkills();
  const local = localCommands(project);
  return [
    ...local,
    ...(await offeredCommands(project, wanted)).filter(({ name }) => !local.some((known) => known.name === name)),
  ];
}

export async function commandNamed(project: Project, name: string): Promise<SlashCommand> {
  const isWanted = (command: SlashCommand) => command.name === name;
  const command = localCommands(project).find(isWanted) ?? (await listCommands(project, name)).find(isWanted);
  if (command) return command;
  const known = (await listCommands(project)).map((one) => one.name).join(", ");
  throw new Problem(`There is no command "${name}". Commands: ${known}.`, "not-found");
}

/** Fills in a command's template. Its shell spans and `@` files are judged like the model's own calls. */
export async function expand(run: Run, project: Project, current: Agent, input: PromptInput): Promise<Partial<Prompt>> {
  const { name, arguments: args } = input.command!;
  const command = await commandNamed(project, name);
  const { directory } = project.config.place;
  const target = command.agent ? agentNamed(project.config, command.agent) : current;
  const asSubtask = command.subtask ?? target.mode === "subagent";
  // A command that names another agent is no way out of plan mode.
  const agent = asSubtask || current.name === "plan" ? current : target;
  const caller = new Caller(run, project, agent);
  const call = async (tool: Tool, given: Record<string, unknown>) => {
    const outcome = await caller.call([tool], { type: "call", id: newID("call"), name: tool.name, input: given });
    run.signal.throwIfAborted();
    if (outcome.endsRun) throw new Stop("declined", outcome.output);
    return outcome;
  };

  const spans = command.expand ? [] : parseTemplate(command.template, args);
  let text = (await command.expand?.(args)) ?? "";
  for (const span of spans) {
    if (span.type === "text") text += span.text;
    else {
      const { status, output, metadata } = await call(bash, { command: span.command, workdir: directory });
      text +=
        status === "error"
          ? `[${output}]`
          : (metadata.exit === 0 && !metadata.truncated ? String(metadata.output) : output).trimEnd();
    }
  }
  const parts: Part[] = [{ type: "text", text }];
  for (const mention of new Set(spans.flatMap((span) => (span.type === "text" ? mentions(span.text) : [])))) {
    const filePath = resolve(directory, expandHome(mention));
    if (!existsSync(filePath)) continue;
    const outcome = await call(read, { filePath });
    parts.push(
      ...(outcome.status === "error"
        ? [{ type: "text", text: `[${outcome.output}]`, synthetic: true } as const]
        : partsOfRead(filePath, outcome)),
    );
  }

  const named = command.model ?? (asSubtask || target !== current ? target.model : undefined);
  const ref = named ? parseModelRef(named) : input.model;
  const model = ref && command.variant ? { ...ref, variant: command.variant } : ref;
  const filled = { agent: agent.name, parts: [...parts, ...input.parts] };
  if (!asSubtask) return { ...filled, model };
  return {
    ...filled,
    subtask: {
      agent: target.name,
      description: command.description ?? name,
      model: named || command.variant ? model : undefined,
    },
  };
}
