apiVersion: v2
name: binrelay
description: Relays, functions and audits for a list of binrelay pipelines
type: application
version: 0.1.0
# The first with unhealthyPodEvictionPolicy and a CronJob's timeZone.
kubeVersion: ">=1.27.0-0"
