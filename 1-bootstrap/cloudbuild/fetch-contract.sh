#!/bin/sh
# Usage: fetch-contract.sh FILE URL...   writes the merged contracts to FILE, as tfvars
#        fetch-contract.sh --exists URL  only looks
# Exits with 3 if an object is still missing after WAIT_MINUTES (default 0).
# It uses Terraform, so that a build needs no second image.
set -euf
export TF_IN_AUTOMATION=1 TF_INPUT=0
target=$1
shift
reader="$(dirname "$0")/reader"
minutes_left=${WAIT_MINUTES:-0}
[ "$target" = --exists ] && download=false || download=true

quietly() {
  # What a user sets for the stage's own plans does not fit this root.
  output=$(env TF_CLI_ARGS_plan= terraform -chdir="$reader" "$@" -no-color 2>&1) || {
    echo "$output" >&2
    exit 1
  }
}

quietly init
while quietly apply -auto-approve -var "urls=$*" -var "download=$download"; do
  missing=$(terraform -chdir="$reader" output -raw missing)
  [ -n "$missing" ] || break
  echo "Not there yet: $missing"
  [ "$minutes_left" -gt 0 ] || exit 3
  minutes_left=$((minutes_left - 1))
  sleep 60
done

if [ "$download" = true ]; then
  terraform -chdir="$reader" output -raw tfvars >"$target.partial"
  mv "$target.partial" "$target"
fi
