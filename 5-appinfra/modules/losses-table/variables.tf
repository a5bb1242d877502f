variable "project_id" {
  description = "The team's project."
  type        = string
}

variable "region" {
  description = "The results bucket's region."
  type        = string
}

variable "results_bucket_name" {
  description = "The bucket that risk runs write."
  type        = string
}

variable "analysts" {
  description = "A fixed label to a member who may query. They must also be able to read the bucket."
  type        = map(string)
}

variable "delete_data" {
  description = "Let Terraform delete the dataset with the tables that people have added."
  type        = bool
}
