import { defineTool } from "./tool.ts";

export const write = defineTool({
  name: "write",
  permission: "edit",
  fillsMasks: true,
  description: "Create a file, with its folders, or replace all of one. To change part of a file, use edit.",
  parameters: {
    type: "object",
    properties: { filePath: { type: "string" }, content: { type: "string" } },
    required: ["filePath", "content"],
  },
  run: async (input, context) => (await import("./change/write-file.ts")).writeFile(input, context),
});
