import { defineTool } from "./tool.ts";

export const bash = defineTool({
  name: "bash",
  permission: "bash",
  description: "Run a command in a persistent shell. background: for servers. tty: for prompts.",
  parameters: {
    type: "object",
    properties: {
      command: { type: "string" },
      timeout: { type: "integer", description: "Milliseconds" },
      workdir: { type: "string" },
      background: { type: "boolean" },
      tty: { type: "boolean" },
      unsandboxed: { type: "boolean" },
    },
    required: ["command"],
  },
  run: async (input, context) => (await import("./shell/run-command.ts")).runCommand(input, context),
});
