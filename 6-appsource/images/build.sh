#!/bin/sh
set -euf
url=$(cat .image/image_url)
by_commit="${url%:*}:$COMMIT"
docker build --file "6-appsource/images/$(cat .image/built_from)/Dockerfile" \
  --tag "$url" --tag "$by_commit" 6-appsource
docker push "$by_commit"
docker push "$url"
