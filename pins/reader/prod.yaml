web: {tag: 2.3.3}
