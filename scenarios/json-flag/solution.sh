set -euo pipefail
cd "$1"

cat >words.mjs <<'EOF'
import { readFileSync } from "node:fs";
import { parseArgs } from "node:util";

const USAGE = "usage: words.mjs [--top N] [--json] FILE";
const { values, positionals } = parseArgs({
  options: { top: { type: "string", default: "10" }, help: { type: "boolean" }, json: { type: "boolean" } },
  allowPositionals: true,
});
if (values.help || positionals.length !== 1) {
  console.log(USAGE);
  process.exit(values.help ? 0 : 2);
}
const counts = new Map();
for (const word of readFileSync(positionals[0], "utf8").toLowerCase().match(/[a-z]+/g) ?? []) {
  counts.set(word, (counts.get(word) ?? 0) + 1);
}
const top = [...counts].sort((a, b) => b[1] - a[1] || a[0].localeCompare(b[0])).slice(0, Number(values.top));
if (values.json) console.log(JSON.stringify(top.map(([word, count]) => ({ word, count }))));
else for (const [word, count] of top) console.log(`${count} ${word}`);
EOF
