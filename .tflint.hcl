plugin "terraform" {
  enabled = true
  preset  = "all"
}

# Files are named for what they hold, so not every module has a main.tf or an outputs.tf.
rule "terraform_standard_module_structure" {
  enabled = false
}
