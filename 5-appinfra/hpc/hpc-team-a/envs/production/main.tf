module "team" {
  source = "../../../../modules/team"

  team     = "hpc-team-a"
  env      = local.env
  contract = var.contract
  image    = { repository = "private-images", name = "ai-train", tag = var.image_tag, built_from = "training" }
  buckets  = { data = "training-data", results = "models" }
}
