# Applies the roots that belong to the pushed environment branch.
steps:
  - id: apply
    name: hashicorp/terraform:1.15.5
    dir: ${_STAGE_FOLDER}
    entrypoint: sh
    args: [cloudbuild/run.sh, apply]
    # A branch's name reaches the script as a variable, and never as a part of it.
    env:
      - BRANCH=${BRANCH_NAME}
      - ROOTS=${_ROOTS}
      - WAIT_MINUTES=${_WAIT_MINUTES}
substitutions:
  # On a first push, the stages before this one are still being applied.
  _WAIT_MINUTES: "60"
timeout: 9000s
options:
  logging: CLOUD_LOGGING_ONLY
