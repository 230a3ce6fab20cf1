import { defineTool } from "./tool.ts";

export const read = defineTool({
  name: "read",
  permission: "read",
  concurrent: true,
  description: "Read a text file as numbered lines, view an image or PDF, or list a folder. Paths may be relative.",
  parameters: {
    type: "object",
    properties: {
      filePath: { type: "string" },
      offset: { type: "integer", description: "First line, from 1" },
      limit: { type: "integer", description: "Most lines" },
    },
    required: ["filePath"],
  },
  run: async (input, context) => (await import("./view/read-path.ts")).readPath(input, context),
});
