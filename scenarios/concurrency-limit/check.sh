set -euo pipefail
cd "$1"

node --input-type=module <<'EOF'
import assert from "node:assert/strict";
import { setTimeout as settle } from "node:timers/promises";
import { mapLimit } from "./pool.mjs";

let jobs = [];
const job = () => new Promise((resolve, reject) => jobs.push({ resolve, reject }));

const all = mapLimit([..."abc"], 2, job);
await settle(20);
assert.equal(jobs.length, 2);
jobs[1].resolve("B");
await settle(20);
assert.equal(jobs.length, 3);
jobs[2].resolve("C");
jobs[0].resolve("A");
assert.deepEqual(await all, ["A", "B", "C"]);

jobs = [];
const failing = assert.rejects(mapLimit([..."abcd"], 2, job), /broken/);
await settle(20);
jobs[0].reject(new Error("broken"));
await settle(20);
jobs[1].resolve("B");
await failing;
await settle(20);
assert.equal(jobs.length, 2);
assert.deepEqual(await mapLimit([], 3, job), []);
EOF
