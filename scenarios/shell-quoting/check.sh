set -euo pipefail
cd "$1"

script=$PWD/archive.sh
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
names=("a b.log" "-n.log" '[x]*.log' $'two\nlines.log')
mkdir "my logs"
for name in "${names[@]}" keep.txt; do touch "my logs/$name"; done
[ "$(bash "$script" "my logs" "old logs")" = "moved 4" ] || exit 1
for name in "${names[@]}"; do [ -f "old logs/$name" ] || exit 1; done
[ "$(ls "my logs")" = keep.txt ] || exit 1
[ "$(bash "$script" "my logs" "old logs" 2>&1)" = "moved 0" ]
