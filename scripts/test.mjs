// `npm test`: builds what is missing, then runs the tests. Arguments go to `bun test`.
import { availableParallelism } from "node:os";
import { bun, run } from "./toolchain.mjs";

run(process.execPath, ["scripts/build.mjs", "--if-stale"]);
// Many tests wait on timers and other processes, so one worker more than there are cores keeps the machine busy.
run(bun(), ["test", "--timeout=60000", `--parallel=${availableParallelism() + 1}`, ...process.argv.slice(2)]);
