set -euo pipefail
cd "$1"

cat >price.py <<'EOF'
SHIPPING = 500
COUPONS = {"TEN": 10, "HALF": 50}
FREE_SHIPPING_FROM = 5000


def total(prices, coupon=None):
    """In cents."""
    amount = sum(prices)
    amount -= amount * COUPONS.get(coupon, 0) // 100
    return amount + (0 if amount >= FREE_SHIPPING_FROM else SHIPPING)
EOF
