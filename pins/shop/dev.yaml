web: {tag: 6.14.1}
catalog: {tag: 6.14.1}
