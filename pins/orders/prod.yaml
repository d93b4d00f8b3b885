api: {tag: 6.14.0}
intake: {tag: 0.19.5}
fulfil: {tag: 0.19.5}
