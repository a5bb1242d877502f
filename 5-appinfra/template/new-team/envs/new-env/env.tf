locals {
  env = "new-env"
}
