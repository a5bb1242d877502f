variable "project_id" {
  description = "The cluster's project."
  type        = string
}

variable "name" {
  description = "Names the network and its parts."
  type        = string
}

variable "region" {
  description = "The cluster's region."
  type        = string
}

variable "nodes_cidr" {
  description = "The nodes' addresses."
  type        = string
}

variable "pods_cidr" {
  description = "The pods' addresses."
  type        = string
}
