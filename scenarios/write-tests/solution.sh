set -euo pipefail
cd "$1"

cat >test_ranges.py <<'EOF'
import unittest

from ranges import merge


class MergeTest(unittest.TestCase):
    def test_joins(self):
        self.assertEqual(merge([(8, 9), (1, 3), (3, 4)]), [(1, 4), (8, 9)])
        self.assertEqual(merge([(1, 9), (2, 3)]), [(1, 9)])
        self.assertEqual(merge([(2, 2)]), [(2, 2)])

    def test_refuses_a_backward_range(self):
        self.assertRaises(ValueError, merge, [(2, 1)])
EOF
