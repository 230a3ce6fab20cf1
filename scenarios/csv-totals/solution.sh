set -euo pipefail
cd "$1"

cat >totals.py <<'EOF'
import csv
import sys
from collections import defaultdict
from decimal import Decimal

totals = defaultdict(Decimal)
with open(sys.argv[1], encoding="utf-8-sig", newline="") as file:
    for row in csv.DictReader(file):
        totals[row["customer"]] += Decimal(row["amount"])
for name in sorted(totals):
    print(f"{name}: {totals[name]:.2f}")
EOF
