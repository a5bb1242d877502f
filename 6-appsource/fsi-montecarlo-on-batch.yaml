# A Cluster Toolkit blueprint for a second notebook, from the same module as stage 5's. In this folder:
#   gcluster deploy fsi-montecarlo-on-batch.yaml --vars "project_id=…,cluster_name=…,cluster_project=…"
# project_id is the team's infrastructure project. Stage 4 has let its account into the cluster.
blueprint_name: fsi-montecarlo-on-batch

vars:
  project_id:
  cluster_name:
  cluster_project:
  deployment_name: fsi-montecarlo
  region: us-central1
  zone: $(vars.region)-b
  team: hpc-team-b
  delete_data: false

terraform_providers:
  google:
    source: hashicorp/google
    version: 7.33.0
    configuration:
      project: $(vars.project_id)
      region: $(vars.region)

deployment_groups:
  - group: primary
    modules:
      - id: notebook
        source: ../5-appinfra/modules/workbench
        # gcluster also passes on each of `vars` that the module has a variable for.
        settings:
          name: $(vars.deployment_name)
          service_account: notebook@$(vars.project_id).iam.gserviceaccount.com
          cluster:
            project_id: $(vars.cluster_project)
            name: $(vars.cluster_name)
            location: $(vars.region)
        outputs: [proxy_uri]
