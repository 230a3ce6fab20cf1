set -euo pipefail
cd "$1"

cat >cache.py <<'EOF'
class Cache:
    """Holds at most `size` entries, each for `ttl` seconds after its last put.

    `get` gives `default` for a key that is missing or has expired. Both `get` and `put` count as a use.
    To make room, expired entries go first, and then the least recently used. `clock` gives the time in seconds.
    """

    def __init__(self, size, ttl, clock):
        self.size, self.ttl, self.clock, self.entries = size, ttl, clock, {}

    def get(self, key, default=None):
        entry = self.entries.pop(key, None)
        if entry is None or entry[1] <= self.clock():
            return default
        self.entries[key] = entry
        return entry[0]

    def put(self, key, value):
        now = self.clock()
        self.entries = {k: entry for k, entry in self.entries.items() if k != key and entry[1] > now}
        self.entries[key] = (value, now + self.ttl)
        if len(self.entries) > self.size:
            del self.entries[next(iter(self.entries))]
EOF
