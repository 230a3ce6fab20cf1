import { defineTool } from "./tool.ts";

export const grep = defineTool({
  name: "grep",
  permission: "grep",
  concurrent: true,
  description: "Find lines that match a regular expression (ripgrep syntax).",
  parameters: {
    type: "object",
    properties: {
      pattern: { type: "string" },
      path: { type: "string", description: "File or folder" },
      include: { type: "string", description: "Glob, such as *.{ts,js}" },
    },
    required: ["pattern"],
  },
  run: async (input, context) => (await import("./view/find-lines.ts")).findLines(input, context),
});
