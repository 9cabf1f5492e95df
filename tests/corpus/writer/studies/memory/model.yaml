rules:
  - when: {prompt: "## Messages", step: 0}
    tool: {name: memory_write, arguments: {kind: fact, title: Shop, body: The shop opens at seven.}}
  - when: {offers: archive_search, step: 0}
    tool: {name: archive_search, arguments: {query: shop}}
  - when: {request: opens at seven}
    say: At seven.
  - say: I do not know.
