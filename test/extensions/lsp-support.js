import { resolve } from "node:path";
import { call } from "../support/model.js";

export const edit = (filePath, oldString, newString) => call("edit", { filePath, oldString, newString });
export const write = (filePath, content) => call("write", { filePath, content });

/** Config for a server of `.erl` files that declares `capabilities`, or with none never answers. */
export const declaring = (capabilities) => ({
  lsp: {
    fixture: {
      command: [process.execPath, resolve(import.meta.dirname, "lsp-strict-fixture.js")],
      extensions: [".erl"],
      env: { CAPABILITIES: capabilities ? JSON.stringify(capabilities) : "" },
    },
  },
});

export const messagesTo = (w) => Bun.JSONL.parse(w.read("heard.log"));
