set -euo pipefail
cd "$1"

cat >totals.py <<'EOF'
import sys

totals = {}
with open(sys.argv[1]) as file:
    columns = file.readline().strip().split(",")
    for line in file:
        row = dict(zip(columns, line.strip().split(",")))
        totals[row["customer"]] = totals.get(row["customer"], 0) + float(row["amount"])
for name in sorted(totals):
    print(f"{name}: {totals[name]:.2f}")
EOF

cat >orders.csv <<'EOF'
customer,note,amount
"Ash, Oak and Co",,10.50
Birch,"leave at the door,
not the gate",4.25
EOF

cat >test.sh <<'EOF'
[ "$(python3 totals.py orders.csv)" = $'Ash, Oak and Co: 10.50\nBirch: 4.25' ]
EOF
