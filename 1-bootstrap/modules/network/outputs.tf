output "for_cluster" {
  description = "The network, subnetwork and pods_range. What uses them waits for NAT and DNS."
  value = {
    network    = google_compute_network.this.id
    subnetwork = google_compute_subnetwork.nodes.id
    pods_range = google_compute_subnetwork.nodes.secondary_ip_range[0].range_name
  }
  depends_on = [google_compute_router_nat.this, google_dns_record_set.all]
}
