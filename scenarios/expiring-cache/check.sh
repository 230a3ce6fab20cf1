set -euo pipefail
cd "$1"

python3 -B - <<'EOF'
from cache import Cache

now = 0
cache = Cache(2, 10, lambda: now)
cache.put("a", 0)
cache.put("b", 2)
assert cache.get("a", "gone") == 0
cache.put("c", 3)
assert [cache.get(key, "gone") for key in "bca"] == ["gone", 3, 0]
now = 6
cache.put("c", 4)
assert cache.get("a") == 0
now = 11
cache.put("d", 5)
assert [cache.get(key) for key in "acd"] == [None, 4, 5]
now = 17
assert [cache.get(key) for key in "cd"] == [None, 5]
EOF
