# Yours to edit: it must leave a Pulumi backend, the stack's secrets provider and its kubeconfig context usable.
# This one is for AWS, with state in S3, a KMS key and EKS. Each GitHub environment sets its own variables.
name: credentials
description: Logs in to one stack's backend and cluster
inputs:
  variables:
    description: The environment's variables, as JSON
    required: true
runs:
  using: composite
  steps:
    - uses: aws-actions/configure-aws-credentials@v6
      with:
        role-to-assume: ${{ fromJSON(inputs.variables).AWS_ROLE }}
        aws-region: ${{ fromJSON(inputs.variables).AWS_REGION }}
    - if: fromJSON(inputs.variables).EKS_CLUSTER
      shell: bash
      env:
        CLUSTER: ${{ fromJSON(inputs.variables).EKS_CLUSTER }}
        CONTEXT: ${{ fromJSON(inputs.variables).KUBE_CONTEXT }}
      run: aws eks update-kubeconfig --name "$CLUSTER" --alias "$CONTEXT"
