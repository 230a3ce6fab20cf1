// `npm test`: builds what is missing, then runs the tests. Arguments go to `bun test`.
import { bun, run } from "./toolchain.mjs";

run(process.execPath, ["scripts/build.mjs", "--if-stale"]);
run(bun(), ["test", "--timeout=60000", "--parallel", ...process.argv.slice(2)]);
