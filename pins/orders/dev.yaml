api: {tag: 6.14.1}
intake: {tag: 0.19.5}
fulfil: {tag: 0.19.5}
