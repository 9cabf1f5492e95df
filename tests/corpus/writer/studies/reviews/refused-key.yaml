review:
  rubrics:
    quality: {judges: [answer], arms: [notes], tasks: [talk], criteria: {polite: {question: "Is it polite?"}}}
  concurrency: 1
  reviewers:
    refused: {provider: main, model: "401"}
    never-asked: {provider: main, model: lenient}
