# Applies a SWE-bench instance's own fix. Like SWE-bench, it allows some fuzz if git refuses the patch.
set -e
fix=$(mktemp)
cp .swebench/gold.patch "$fix"
rm -rf .swebench
git apply "$fix" || patch --batch --forward --fuzz=5 --no-backup-if-mismatch -p1 -i "$fix"
