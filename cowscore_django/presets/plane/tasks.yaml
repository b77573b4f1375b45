tasks: [{slug: a, prompt: b}]
