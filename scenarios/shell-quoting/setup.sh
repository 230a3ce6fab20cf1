set -euo pipefail
cd "$1"

cat >archive.sh <<'EOF'
mkdir -p $2
count=0
for file in $(ls $1/*.log); do
  mv $file $2
  count=$((count + 1))
done
echo "moved $count"
EOF

cat >test.sh <<'EOF'
set -e
scratch=$(mktemp -d)
mkdir "$scratch/in" && touch "$scratch/in/a b.log"
bash archive.sh "$scratch/in" "$scratch/out"
[ -f "$scratch/out/a b.log" ]
EOF
