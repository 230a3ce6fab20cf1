import { dirname, join } from "node:path";
import { Problem } from "../base/errors.ts";
import type { Skill } from "../config/types.ts";
import { defineTool, type Tool } from "./tool.ts";

const FILES_LISTED = 10;

/** The one built-in skill. A user's own of this name takes its place. */
export const MANUAL = { name: "skiff", description: "Your own manual and config" };

export type OfferedSkill = Skill | typeof MANUAL;

const isManual = (name: string) => name === MANUAL.name || name.startsWith(`${MANUAL.name}/`);

export const skillTool = (skills: OfferedSkill[]): Tool =>
  defineTool({
    name: "skill",
    permission: "skill",
    concurrent: true,
    description: "Load a listed skill when the task fits it.",
    parameters: { type: "object", properties: { name: { type: "string" } }, required: ["name"] },
    async run({ name }, { guard, signal }) {
      const skill =
        skills.find((known) => known.name === name) ?? skills.find((known) => known === MANUAL && isManual(name));
      if (!skill)
        throw new Problem(`There is no skill "${name}". Skills: ${skills.map((known) => known.name).join(", ")}.`);
      await guard.permit({ permission: "skill", patterns: [skill.name], always: [skill.name], metadata: {} });
      const title = `Loaded skill: ${name}`;
      if (!("body" in skill))
        return { title, output: (await import("./manual/manual.ts")).manual(name), metadata: { name } };
      const dir = dirname(skill.location);
      const { listFiles } = await import("../workspace/search.ts");
      const names = await listFiles(dir, { signal, limit: FILES_LISTED + 1 });
      const files = names
        .filter((file) => file !== "SKILL.md")
        .slice(0, FILES_LISTED)
        .map((file) => join(dir, file));
      const folder = [
        `Relative paths in this skill start from ${dir}.`,
        ...(files.length ? ["Among its files:", ...files] : []),
      ];
      const output = `<skill_content name=${JSON.stringify(name)}>\n${skill.body.trim()}\n\n${folder.join("\n")}\n</skill_content>`;
      return { title, output, metadata: { name, dir } };
    },
  });
