apiVersion: v2
name: schedwatch
description: Tells you why a job is not getting resources, and the smallest fix
type: application
version: 0.1.0
appVersion: 0.1.0
