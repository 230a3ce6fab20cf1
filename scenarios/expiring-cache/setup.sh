set -euo pipefail
cd "$1"

cat >cache.py <<'EOF'
class Cache:
    """Holds at most `size` entries, each for `ttl` seconds after its last put.

    `get` gives `default` for a key that is missing or has expired. Both `get` and `put` count as a use.
    To make room, expired entries go first, and then the least recently used. `clock` gives the time in seconds.
    """

    def __init__(self, size, ttl, clock):
        raise NotImplementedError

    def get(self, key, default=None):
        raise NotImplementedError

    def put(self, key, value):
        raise NotImplementedError
EOF

cat >test_cache.py <<'EOF'
from cache import Cache

cache = Cache(1, 10, lambda: 0)
cache.put("a", 1)
assert cache.get("a") == 1
EOF
