review:
  rubrics:
    quality: {judges: [answer], arms: [notes], tasks: [talk], criteria: {polite: {question: "Is it polite?"}}}
  concurrency: 1
  reviewers:
    r-429: {provider: main, model: "429"}
    r-undecided: {provider: main, model: "undecided"}
    r-404: {provider: main, model: "404"}
    r-off-scale: {provider: main, model: "off-scale"}
    r-500: {provider: main, model: "500"}
    r-no-verdict: {provider: main, model: "no-verdict"}
    r-502: {provider: main, model: "502"}
    r-no-quote: {provider: main, model: "no-quote"}
    r-dropped: {provider: main, model: "dropped"}
    r-blank-quote: {provider: main, model: "blank-quote"}
    r-stream-cut: {provider: main, model: "stream-cut"}
    r-false-quote: {provider: main, model: "false-quote"}
    r-context: {provider: main, model: "context"}
    r-false-source: {provider: main, model: "false-source"}
    r-policy: {provider: main, model: "policy"}
    r-bad-quotes: {provider: main, model: "bad-quotes"}
    r-truncated: {provider: main, model: "truncated"}
    r-prose: {provider: main, model: "prose"}
    r-mute: {provider: main, model: "mute"}
    r-repeats: {provider: main, model: "repeats"}
    r-401-then-lenient: {provider: main, model: "401+lenient"}
    r-no-quota-then-lenient: {provider: main, model: "no-quota+lenient"}
    r-402-then-lenient: {provider: main, model: "402+lenient"}
    r-low-credit: {provider: main, model: "low-credit"}
