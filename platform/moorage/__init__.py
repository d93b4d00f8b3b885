"""The model: from YAML files to Kubernetes objects, with no Pulumi and no cluster."""
