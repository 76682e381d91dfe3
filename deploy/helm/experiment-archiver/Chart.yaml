apiVersion: v2
name: experiment-archiver
description: Keeps the logs, phases and Events of experiment pods after the pods are gone
type: application
version: 0.3.0
appVersion: "0.3.0"
