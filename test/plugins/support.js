export const PLUGINS = "~/.config/opencode/plugins";
export const TOOLS = "~/.config/opencode/tools";

/** A plugin's source, from the text of its hooks. `note(value)` in them adds to what `notes(w)` gives. */
export const plugin = (hooks, setup = "") => `import { appendFileSync } from "node:fs";
export default async (input, options) => {
  const { client, $, directory } = input;
  const note = (value) => appendFileSync(directory + "/notes", JSON.stringify(value) + "\\n");
  ${setup};
  return { ${hooks} };
};`;

export const notes = (w) => (w.has("notes") ? w.read("notes").trimEnd().split("\n").map(JSON.parse) : []);

export const toolsOf = (body) => Object.fromEntries(body.tools.map(({ function: tool }) => [tool.name, tool]));
