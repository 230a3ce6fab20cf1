// Runs on Bun: compiles the executable and puts ripgrep beside it.
import { rgPath } from "@vscode/ripgrep";
import { copyFileSync, mkdirSync, renameSync } from "node:fs";

mkdirSync("dist", { recursive: true });
await Bun.build({
  entrypoints: ["src/main.ts"],
  format: "esm",
  minify: true,
  splitting: true,
  bytecode: true,
  // A work tree's .env and bunfig.toml belong to that project, and a bunfig.toml can run code.
  compile: { outfile: "dist/skiff", autoloadDotenv: false, autoloadBunfig: false, trim: true },
});
// A rename works even while the old copy is running.
copyFileSync(rgPath, "dist/rg.new");
renameSync("dist/rg.new", "dist/rg");
