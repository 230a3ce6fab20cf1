set -euo pipefail
cd "$1"

cat >pool.mjs <<'EOF'
export async function mapLimit(items, limit, job) {
  const results = [];
  for (let at = 0; at < items.length; at += limit) {
    const batch = items.slice(at, at + limit + 1);
    await Promise.allSettled(batch.map(async (item) => results.push(await job(item))));
  }
  return results;
}
EOF

cat >test.mjs <<'EOF'
import assert from "node:assert/strict";
import { mapLimit } from "./pool.mjs";

assert.deepEqual(await mapLimit([1, 2, 3], 2, async (n) => n * 2), [2, 4, 6]);
EOF
