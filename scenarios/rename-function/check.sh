set -euo pipefail
cd "$1"

if grep -rw getUser src README.md; then exit 1; fi
grep -qw findUser README.md
node --input-type=module <<'EOF'
import assert from "node:assert/strict";
import { isAdmin } from "./src/access.mjs";
import { handle } from "./src/rpc.mjs";
import * as users from "./src/users.mjs";

assert.deepEqual(Object.keys(users), ["findUser", "getUserCount"]);
assert.deepEqual([isAdmin(1), isAdmin(2), handle("user.get", 1).name, handle("user.count")], [true, false, "root", 1]);
EOF
