set -euo pipefail
cd "$1"

cat >archive.sh <<'EOF'
shopt -s nullglob dotglob
mkdir -p -- "$2"
count=0
for file in "$1"/*.log; do
  mv -- "$file" "$2" && count=$((count + 1))
done
echo "moved $count"
EOF
