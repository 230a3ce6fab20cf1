set -euo pipefail
cd "$1"

node --input-type=module <<'EOF'
import assert from "node:assert/strict";
import { paginate } from "./paginate.mjs";

const letters = [..."abcdefg"];
assert.deepEqual(paginate(letters, 1, 3), { items: ["a", "b", "c"], pages: 3, hasNext: true });
assert.deepEqual(paginate(letters, 3, 3), { items: ["g"], pages: 3, hasNext: false });
assert.deepEqual(paginate(letters, 1, 7), { items: letters, pages: 1, hasNext: false });
assert.deepEqual(paginate([], 1, 5), { items: [], pages: 1, hasNext: false });
EOF
