set -euo pipefail
cd "$1"

cat >pool.mjs <<'EOF'
export async function mapLimit(items, limit, job) {
  const results = [];
  let next = 0;
  async function work() {
    while (next < items.length) {
      const at = next++;
      try {
        results[at] = await job(items[at]);
      } catch (error) {
        next = items.length;
        throw error;
      }
    }
  }
  await Promise.all(Array.from({ length: limit }, work));
  return results;
}
EOF
