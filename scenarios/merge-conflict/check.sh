set -euo pipefail
cd "$1"

python3 -B - <<'EOF'
from price import total

assert total([999, 1000]) == 2499
assert total([5000]) == 5000
assert total([2000], coupon="HALF") == 1500
assert total([5000], "TEN") == 5000
assert total([8000], "HALF") == 4500
assert total([10000], "HALF") == 5000
assert total([100], "UNKNOWN") == 600
EOF
