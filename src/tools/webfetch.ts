import { defineTool } from "./tool.ts";

export const webfetch = defineTool({
  name: "webfetch",
  permission: "webfetch",
  concurrent: true,
  description: "Fetch a URL.",
  parameters: {
    type: "object",
    properties: {
      url: { type: "string" },
      format: { type: "string", enum: ["markdown", "text", "html"] },
      timeout: { type: "number", description: "Seconds" },
    },
    required: ["url"],
  },
  run: async (input, context) => (await import("./web/fetch-url.ts")).fetchUrl(input, context),
});
