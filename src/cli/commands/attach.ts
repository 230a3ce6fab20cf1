import { defineCommand } from "../command.ts";
import { checkOf, LOGIN_FLAGS } from "../run/flags.ts";
import { TUI_FLAGS } from "./tui.ts";

export default defineCommand({
  words: "URL",
  flags: {
    dir: { value: "DIR", help: "The directory to work in, on the server (default: the server's own)" },
    ...TUI_FLAGS,
    ...LOGIN_FLAGS,
  },
  details: "Sessions, files and keys are the server's. A run goes on there after you leave.",
  async run([url], { dir, username, password, ...flags }) {
    const [{ connectTo }, { startTui }] = await Promise.all([import("../connect.ts"), import("../../tui/index.ts")]);
    const { backend, directory, address } = await connectTo(url!, { dir, username, password });
    return startTui(backend, {
      ...flags,
      directory,
      folders: flags["add-dir"],
      check: checkOf(flags),
      command: `skiff attach ${address}`,
    });
  },
});
