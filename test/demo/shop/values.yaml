# Set for each wave by the ApplicationSet.
wave: staging
host: "" # with one, the shop has a route, and its canary gets an exact share of the requests
prometheus: http://prometheus.monitoring:9090
stepPlugin:
  name: example/release-log

# The sandbox runs no containers, so bugs are declared here: the share of requests that a version
# fails in a wave. 1.2.0 is plainly broken. 1.3.0 breaks only on production's data.
errorRates:
  1.2.0: {staging: 0.4, production: 0.4}
  1.3.0: {production: 0.25}
