// `npm start`: builds what is missing, then runs skiff where npm was called.
import { join } from "node:path";
import { root, run, toStderr } from "./toolchain.mjs";

run(process.execPath, ["scripts/build.mjs", "--if-stale"], toStderr);
// Ctrl-C is for skiff to handle.
process.on("SIGINT", () => {});
run(join(root, "dist/skiff"), process.argv.slice(2), { cwd: process.env.INIT_CWD });
