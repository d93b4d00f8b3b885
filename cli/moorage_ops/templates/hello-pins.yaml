web: {tag: 6.14.1}
