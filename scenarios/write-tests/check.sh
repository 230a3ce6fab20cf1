set -euo pipefail
cd "$1"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp test_ranges.py "$scratch"
cd "$scratch"
cat >original <<'EOF'
def merge(ranges):
    """Joins (start, end) pairs that overlap or touch, in any order, into a sorted list.

    Raises ValueError if a start is after its end. A range may be empty, as in (2, 2).
    """
    merged = []
    for start, end in sorted(ranges):
        if start > end:
            raise ValueError("start after end")
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(merged[-1][1], end))
        else:
            merged.append((start, end))
    return merged
EOF

# The tests must pass on the original, and fail on each broken copy of it.
passes() { sed "$1" original >ranges.py && python3 -B -m unittest -q test_ranges; }
passes ""
for fault in 's/sorted(ranges)/ranges/' 's/start <= merged/start < merged/' 's/max(merged\[-1\]\[1\], end)/end/' \
  's/start > end/False/' 's/start > end/start >= end/'; do
  if passes "$fault" 2>/dev/null; then
    echo "not caught: $fault"
    exit 1
  fi
done
