# Each entry is a system written in place, or a path or glob of files that hold one each.
systems:
  - systems/*.yaml
