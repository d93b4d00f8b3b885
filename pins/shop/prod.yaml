web: {tag: 6.14.0}
catalog: {tag: 6.14.0}
