import { home, paths } from "../../base/paths.ts";
import { defineCommand } from "../command.ts";
import { columns, stdout } from "../output.ts";

export default defineCommand({
  run: () => stdout.line(columns(Object.entries({ home, ...paths }))),
});
