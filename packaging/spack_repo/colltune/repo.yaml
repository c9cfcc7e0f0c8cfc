repo:
  namespace: colltune
  api: v2.0
