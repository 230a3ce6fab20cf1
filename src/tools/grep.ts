import { defineTool } from "./tool.ts";

export const grep = defineTool({
  name: "grep",
  permission: "grep",
  concurrent: true,
  description: "Search files by regular expression.",
  parameters: {
    type: "object",
    properties: {
      pattern: { type: "string" },
      path: { type: "string" },
      include: { type: "string", description: "Glob" },
      context: { type: "integer", description: "Lines around" },
      filesOnly: { type: "boolean" },
    },
    required: ["pattern"],
  },
  run: async (input, context) => (await import("./view/find-lines.ts")).findLines(input, context),
});
