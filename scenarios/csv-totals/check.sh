set -euo pipefail
cd "$1"

orders=$(mktemp)
trap 'rm -f "$orders"' EXIT
printf '\xef\xbb\xbfcustomer,note,amount\r\n"The ""Yew"" Inn","a,\r\nb",0.10\r\n"Elm, Ltd",,7\r\n"The ""Yew"" Inn",,0.20\r\n' >"$orders"
diff <(python3 -B totals.py "$orders") - <<'EOF'
Elm, Ltd: 7.00
The "Yew" Inn: 0.30
EOF
