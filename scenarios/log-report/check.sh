set -euo pipefail
cd "$1"

log=$(mktemp)
trap 'rm -f "$log"' EXIT
request() { echo "10.0.0.9 [02/Mar/2026:08:00:00] \"GET $1 HTTP/1.1\" $2 $3"; }
{
  for n in {1..10}; do request "/pay?try=$n" 503 1; done
  request /b 500 1; request /b 599 1; request /a 504 1; request "/a?x=500" 500 1
  request /fine 200 500; request /gone 404 502
  echo "worker 3 restarted after about 500 ms"
} >"$log"
diff <(bash errors.sh "$log") - <<'EOF'
10 /pay
2 /a
2 /b
EOF
