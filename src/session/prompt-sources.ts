// Turns what a prompt names, such as files, resources and skills, into the parts that are stored.
import type { Part } from "../agent/transcript.ts";
import { messageOf, Problem } from "../base/errors.ts";
import { attach } from "./attachments.ts";
import type { PromptSource } from "./backend.ts";
import { agentNamed } from "./choice.ts";
import { skillPrompt } from "./commands.ts";
import { mentionedFiles } from "./mentions.ts";
import { outputLimits, type Project } from "./projects.ts";
import { gatherParts } from "./prompt-size.ts";

/** The files and resources that `mentioning` names with `@` are attached too. */
export async function readSources(project: Project, sources: PromptSource[], mentioning = ""): Promise<Part[]> {
  const files = mentionedFiles(project.config.place.directory, mentioning);
  const all = [...sources, ...files.map((file) => ({ type: "attachment", ...file }) as const)];
  const resources = mentioning ? await (await project.mcp()).mentioned(mentioning) : [];
  return [...resources, ...(await gatherParts(all, (source) => readSource(project, source)))];
}

async function readSource(project: Project, source: PromptSource): Promise<Part[]> {
  switch (source.type) {
    case "text":
    case "media":
    case "file":
      return [source];
    case "attachment":
      return readAttachment(project, source);
    case "resource":
      return (await project.mcp()).attach(source.server, source.uri);
    case "agent": {
      const { name } = agentNamed(project.config, source.name);
      const text = `The user named the ${name} subagent: hand it this request with the task tool.`;
      return [
        { type: "text", text: "", synthetic: true, echo: { ...source } },
        { type: "text", text, synthetic: true },
      ];
    }
    case "skill": {
      await project.config.fetchSkills();
      const skill = project.config.skills.get(source.name);
      if (!skill) throw new Problem(`There is no skill "${source.name}". \`skiff debug skill\` lists them.`);
      return [{ type: "text", text: skillPrompt(skill), synthetic: true, echo: { metadata: { skill: source.name } } }];
    }
  }
}

async function readAttachment(project: Project, source: PromptSource & { type: "attachment" }): Promise<Part[]> {
  const { url, name, echo, optional } = source;
  try {
    const parts = await attach({ place: project.config.place, limits: outputLimits(project) }, { url, name });
    if (!echo) return parts;
    return parts.map((part) => {
      const sent = part.type === "file" && part.url !== url ? { ...echo, url } : echo;
      return Object.keys(sent).length ? { ...part, echo: sent } : part;
    });
  } catch (error) {
    if (!optional || !(error instanceof Problem)) throw error;
    return [{ type: "text", text: `[${name}](${url}) could not be attached: ${messageOf(error)}` }];
  }
}
