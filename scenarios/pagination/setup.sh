set -euo pipefail
cd "$1"

cat >paginate.mjs <<'EOF'
export function paginate(items, page, size) {
  const pages = Math.floor(items.length / size);
  const start = page * size;
  return { items: items.slice(start, start + size), pages, hasNext: page <= pages };
}
EOF

cat >test.mjs <<'EOF'
import assert from "node:assert/strict";
import { paginate } from "./paginate.mjs";

assert.deepEqual(paginate([1, 2, 3], 1, 2), { items: [1, 2], pages: 2, hasNext: true });
EOF
