repo:
  namespace: mep
  api: v2.0
