set -euo pipefail
cd "$1"

cat >errors.sh <<'EOF'
awk '$3 ~ /^"[A-Z]+$/ && $6 ~ /^5[0-9][0-9]$/ { sub(/\?.*/, "", $4); errors[$4]++ }
  END { for (path in errors) print errors[path], path }' "$1" | LC_ALL=C sort -k1,1nr -k2
EOF
