apiVersion: v2
name: shop
description: A web shop that is released as a canary
version: 1.0.0
appVersion: 1.0.0
