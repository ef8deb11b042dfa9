# troupe under Argo CD. Set the repository and the image to your own.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: troupe, namespace: argocd}
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform/troupe.git
    targetRevision: main
    path: deploy/chart
    helm:
      releaseName: troupe
      valuesObject:
        image: {repository: platform/troupe}
  destination: {server: "https://kubernetes.default.svc", namespace: troupe-system}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [CreateNamespace=true, ServerSideApply=true, RespectIgnoreDifferences=true]
  # troupe, or an injector, fills these in.
  ignoreDifferences:
    - group: admissionregistration.k8s.io
      kind: ValidatingWebhookConfiguration
      jqPathExpressions: [".webhooks[]?.clientConfig.caBundle"]
    - group: apiextensions.k8s.io
      kind: CustomResourceDefinition
      jsonPointers: [/spec/conversion/webhook/clientConfig/caBundle]
