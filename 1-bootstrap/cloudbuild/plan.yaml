# Plans every root of the stage, for a push to any branch but an environment's.
steps:
  - id: plan
    name: hashicorp/terraform:1.15.5
    dir: ${_STAGE_FOLDER}
    entrypoint: sh
    args: [cloudbuild/run.sh, plan]
    # A branch's name reaches the script as a variable, and never as a part of it.
    env:
      - BRANCH=${BRANCH_NAME}
      - ROOTS=${_ROOTS}
timeout: 1800s
options:
  logging: CLOUD_LOGGING_ONLY
