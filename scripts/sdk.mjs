// Compiles the SDK to dist/sdk. Its own tsconfig has Node's types and not Bun's, so a Bun API cannot get in.
import { run, toStderr } from "./toolchain.mjs";

run("node", ["node_modules/typescript/bin/tsc", "--project", "src/sdk"], toStderr);
