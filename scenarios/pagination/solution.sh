set -euo pipefail
cd "$1"

cat >paginate.mjs <<'EOF'
export function paginate(items, page, size) {
  const pages = Math.max(1, Math.ceil(items.length / size));
  return { items: items.slice((page - 1) * size, page * size), pages, hasNext: page < pages };
}
EOF
