review:
  reviewers: {}
