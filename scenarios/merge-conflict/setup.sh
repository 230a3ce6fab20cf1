set -euo pipefail
cd "$1"

cat >price.py <<'EOF'
SHIPPING = 500
<<<<<<< HEAD
COUPONS = {"TEN": 10, "HALF": 50}
=======
FREE_SHIPPING_FROM = 5000
>>>>>>> free-shipping


<<<<<<< HEAD
def total(prices, coupon=None):
    """In cents."""
    amount = sum(prices)
    amount -= amount * COUPONS.get(coupon, 0) // 100
    return amount + SHIPPING
=======
def total(prices):
    """In cents."""
    amount = sum(prices)
    return amount + (0 if amount >= FREE_SHIPPING_FROM else SHIPPING)
>>>>>>> free-shipping
EOF

cat >test_price.py <<'EOF'
from price import total

assert total([1000], "TEN") == 1400
assert total([6000]) == 6000
EOF
