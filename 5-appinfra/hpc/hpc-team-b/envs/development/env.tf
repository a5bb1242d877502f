locals {
  env = "development"
}
