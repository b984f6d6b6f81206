"""The end of `make demo`: what the two models that it trained make of new texts."""

import sys

import framework
from altitude_corpora.poisson import poisson

classifier, normalizer = map(framework.load, sys.argv[1:3])

print("\nThe classifier, on new documents of the generated topic corpus:")
for document in poisson(4, 0, length=1000, topic_mean=1 / 3, seed=1, with_test=False).train:
    (label,), (probabilities,) = (
        classifier.predict([document.text]),
        classifier.probabilities([document.text]),
    )
    print(
        f"  {document.text[:44]}…  →  {label} ({probabilities.max():.0%}; truly {document.label})"
    )

print("\nThe normalizer:")
messages = ["u r gr8", "Ppl r here, dont be l8!", "thx, see u tmrw @sam", "that was amaaazing"]
for message, normalized in zip(messages, normalizer.predict(messages), strict=True):
    print(f"  {message:26}→  {normalized}")

print("\nNext, try your own text, and your own file with the columns text and label:")
print(f"  echo 'r u coming 2nite' | .venv/bin/altitude predict {sys.argv[2]}")
print("  .venv/bin/altitude train data=file data.train=YOUR.csv")
