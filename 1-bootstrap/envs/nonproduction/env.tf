locals {
  env = "nonproduction"
}
