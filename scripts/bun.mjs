// Runs the project's own Bun with the given arguments.
import { bun, run } from "./toolchain.mjs";

run(bun(), process.argv.slice(2));
