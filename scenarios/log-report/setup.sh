set -euo pipefail
cd "$1"

cat >access.log <<'EOF'
10.0.0.1 [01/Mar/2026:10:00:01] "GET /cart?id=1 HTTP/1.1" 500 120
10.0.0.2 [01/Mar/2026:10:00:02] "GET /home HTTP/1.1" 200 503
-- log rotated --
10.0.0.1 [01/Mar/2026:10:00:04] "POST /cart HTTP/1.1" 502 88
EOF

cat >test.sh <<'EOF'
[ "$(bash errors.sh access.log)" = "2 /cart" ]
EOF
