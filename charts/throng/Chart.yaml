apiVersion: v2
name: throng
description: A cluster that moves the characters of a large online world
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.28.0-0"
keywords: [games, multiplayer, mmo]
