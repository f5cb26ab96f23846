# All that infersweep needs, in the one namespace that it works in.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: infersweep
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, list, watch, deletecollection]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [list, watch]
  # Files travel through one pod of each run.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [create, get]
  # It reads no Secret. The one that it makes goes with the run.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
