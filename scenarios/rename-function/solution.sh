set -euo pipefail
cd "$1"
mkdir -p src

cat >src/users.mjs <<'EOF'
const USERS = new Map([[1, { name: "root", roles: ["admin"] }]]);

export const findUser = (id) => USERS.get(id);
export const getUserCount = () => USERS.size;
EOF

cat >src/access.mjs <<'EOF'
import { findUser } from "./users.mjs";

export const isAdmin = (id) => findUser(id)?.roles.includes("admin") ?? false;
EOF

cat >src/rpc.mjs <<'EOF'
import * as users from "./users.mjs";

const METHODS = { "user.get": "findUser", "user.count": "getUserCount" };

export const handle = (method, ...args) => users[METHODS[method]](...args);
EOF

cat >README.md <<'EOF'
Look a user up with `findUser(id)`, and count them with `getUserCount()`.
EOF
