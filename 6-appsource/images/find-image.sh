#!/bin/sh
# Leaves the image's URL and the folder that builds it in .image, for build.sh.
set -euf
mkdir -p .image
sh 5-appinfra/cloudbuild/fetch-contract.sh .image/contract.json "$CONTRACT" || {
  echo "Error: $CONTRACT cannot be read. Apply the team's stage 5, and run this build again." >&2
  exit 1
}
# Terraform writes one line of JSON, and neither value can hold a quote.
for key in image_url built_from; do
  sed "s/.*\"$key\":\"\([^\"]*\)\".*/\1/" .image/contract.json >".image/$key"
done
