name: standalone
description: Moorage's components in an ordinary Pulumi program, with no registry
runtime: python
