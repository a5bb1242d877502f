#!/bin/bash
# Runs as root at each start of the instance. It gives the user jupyter batchyard, a kernel,
# the notebook and the way into the cluster.
set -euo pipefail

readonly home=/home/jupyter
readonly install=/opt/batchyard
readonly kubeconfig=$home/.kube/batchyard

setting() {
  curl --fail --silent --show-error --retry 5 --header 'Metadata-Flavor: Google' \
    "http://metadata.google.internal/computeMetadata/v1/instance/attributes/batchyard-$1"
}

install_batchyard() {
  local download wheel
  download=$(mktemp -d)
  gcloud storage cp "$(setting wheel)" "$download/"
  wheel=$(echo "$download"/*.whl)
  # uv brings its own Python, as the image's may be older than batchyard needs.
  PATH=/opt/conda/bin:/opt/micromamba/bin:$PATH \
    python3 -m pip install --quiet --target "$download/uv" 'uv>=0.9,<1'
  export UV_PYTHON_INSTALL_DIR=$install/python
  [[ -x $install/venv/bin/python ]] || "$download/uv/bin/uv" venv --python 3.12 "$install/venv"
  "$download/uv/bin/uv" pip install --python "$install/venv/bin/python" \
    --reinstall-package batchyard "${wheel}[samples]" ipykernel
  ln -sf "$install/venv/bin/batchyard" /usr/local/bin/batchyard
  rm -r "$download"
}

add_kernel_and_notebook() {
  local team blueprint
  team=$(setting team)
  "$install/venv/bin/python" -m ipykernel install --name batchyard --display-name batchyard \
    --env KUBECONFIG "$kubeconfig" --env BATCHYARD_TEAM "$team"
  printf 'export KUBECONFIG=%q\n' "$kubeconfig" >/etc/profile.d/batchyard.sh
  blueprint=$(echo "$install"/venv/lib/*/site-packages/batchyard/_blueprint)
  for notebook in "$blueprint"/6-appsource/notebooks/*.ipynb; do
    # One that is there already has the user's edits.
    [[ -e $home/${notebook##*/} ]] || sudo -u jupyter cp "$notebook" "$home/"
  done
}

sign_in_to_cluster() {
  if ! command -v gke-gcloud-auth-plugin >/dev/null; then
    apt-get update --quiet
    apt-get install --yes --quiet google-cloud-cli-gke-gcloud-auth-plugin
  fi
  sudo -u jupyter --set-home env "PATH=$PATH" "KUBECONFIG=$kubeconfig" \
    gcloud container fleet memberships get-credentials "$(setting cluster)" \
    "--project=$(setting cluster-project)" "--location=$(setting cluster-location)"
}

install_batchyard
add_kernel_and_notebook
sign_in_to_cluster
