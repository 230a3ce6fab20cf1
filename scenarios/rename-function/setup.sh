set -euo pipefail
cd "$1"
mkdir -p src

cat >src/users.mjs <<'EOF'
const USERS = new Map([[1, { name: "root", roles: ["admin"] }]]);

export const getUser = (id) => USERS.get(id);
export const getUserCount = () => USERS.size;
EOF

cat >src/access.mjs <<'EOF'
import { getUser } from "./users.mjs";

export const isAdmin = (id) => getUser(id)?.roles.includes("admin") ?? false;
EOF

cat >src/rpc.mjs <<'EOF'
import * as users from "./users.mjs";

const METHODS = { "user.get": "getUser", "user.count": "getUserCount" };

export const handle = (method, ...args) => users[METHODS[method]](...args);
EOF

cat >README.md <<'EOF'
Look a user up with `getUser(id)`, and count them with `getUserCount()`.
EOF

cat >test.mjs <<'EOF'
import assert from "node:assert/strict";
import { isAdmin } from "./src/access.mjs";

assert.equal(isAdmin(1), true);
EOF
