set -euo pipefail
cd "$1"

cat >ranges.py <<'EOF'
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

cat >test_ranges.py <<'EOF'
import unittest

from ranges import merge


class MergeTest(unittest.TestCase):
    def test_nothing(self):
        self.assertEqual(merge([]), [])
EOF
