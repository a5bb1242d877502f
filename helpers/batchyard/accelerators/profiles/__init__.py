"""Profiles of AMD GPU jobs, as Omniperf and rocprofiler-compute record them."""
