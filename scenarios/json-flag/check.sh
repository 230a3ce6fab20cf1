set -euo pipefail
cd "$1"

text=$(mktemp)
trap 'rm -f "$text"' EXIT
echo "b a B c a b" >"$text"
TEXT=$text node --input-type=module <<'EOF'
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";

const words = (...args) => execFileSync("node", ["words.mjs", ...args], { encoding: "utf8" });
const top = [{ word: "b", count: 3 }, { word: "a", count: 2 }];
assert.deepEqual(JSON.parse(words("--json", "--top", "2", process.env.TEXT)), top);
assert.deepEqual(JSON.parse(words("/dev/null", "--json")), []);
assert.equal(words(process.env.TEXT), "3 b\n2 a\n1 c\n");
assert.match(words("--help"), /--json/);
EOF
