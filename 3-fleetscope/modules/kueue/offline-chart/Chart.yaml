apiVersion: v2
name: kueue
description: Stands in for Kueue's chart in a plan with no network.
version: 0.0.0
