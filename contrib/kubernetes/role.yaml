# The least that a user of `copilot_here --runtime kubernetes` needs in a namespace.
#
#   kubectl --namespace NAMESPACE apply --filename role.yaml
#   kubectl --namespace NAMESPACE create rolebinding NAME --role copilot-here --user NAME
#
# Whoever has this Role can enter every pod of the namespace, and mount its Secrets in a pod of
# their own. So give each user a namespace that holds nothing else.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: copilot-here
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list, watch, delete]
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [create, get]
  # For --airlock and --offline. The cluster deletes each policy together with its pod.
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [create, list]
  # For named sandboxes.
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [create, get, delete]
