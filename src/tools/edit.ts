import { defineTool } from "./tool.ts";

const replacement = { oldString: { type: "string" }, newString: { type: "string" } } as const;

export const edit = defineTool({
  name: "edit",
  permission: "edit",
  fillsMasks: true,
  description:
    "Replace text in an existing file. oldString must occur once, unless replaceAll. For several places give edits: all apply or none.",
  parameters: {
    type: "object",
    properties: {
      filePath: { type: "string" },
      ...replacement,
      replaceAll: { type: "boolean" },
      edits: { type: "array", items: { type: "object", properties: replacement } },
    },
    required: ["filePath"],
  },
  run: async (input, context) => (await import("./change/edit-file.ts")).editFile(input, context),
});
