# Builds the image that the team's stage 5 names, and pushes it under its tag and under the commit.
steps:
  - id: contract
    name: hashicorp/terraform:1.15.5
    entrypoint: sh
    args: [6-appsource/images/find-image.sh]
    env:
      - CONTRACT=${_CONTRACT}
      - WAIT_MINUTES=${_WAIT_MINUTES}
  - id: build
    name: gcr.io/cloud-builders/docker
    entrypoint: sh
    args: [6-appsource/images/build.sh]
    env:
      - COMMIT=${SHORT_SHA}
substitutions:
  # On a first push, the stages that make the registry are still being applied.
  _WAIT_MINUTES: "90"
timeout: 9000s
options:
  logging: CLOUD_LOGGING_ONLY
