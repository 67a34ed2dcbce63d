"""A kubelet that runs no containers: it reports what their pod spec says they would do."""
