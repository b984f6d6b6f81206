"""The end of `make demo`: what the two models that it trained make of new texts."""

import sys

import framework

TICKETS = [
    "my parcel never arrived",
    "I was charged for a plan that I don't have",
    "can't log in, and the password reset fails",
    "is the courier coming on Monday?",
    "what a lovely day",
]
MESSAGES = ["u r gr8", "Ppl r here, dont be l8!", "thx, see u tmrw @sam", "that was amaaazing"]
THRESHOLD = 0.8

classifier_path, normalizer_path = sys.argv[1:3]
classifier, normalizer = framework.load(classifier_path), framework.load(normalizer_path)

print(f"\nThe classifier, on new tickets. Below {THRESHOLD:.0%} it leaves one to a person:")
answers = classifier.predict(TICKETS, threshold=THRESHOLD, fallback="a person")
likeliest = classifier.top_labels(TICKETS, 1)
for ticket, answer, [(label, confidence)] in zip(TICKETS, answers, likeliest, strict=True):
    if answer == label:
        reason = "because of: " + ", ".join(w for w, _ in classifier.explain(ticket, label, 2))
    else:
        reason = f"for {label}"
    print(f"  {ticket:44}→  {answer:9}{confidence:5.0%} {reason}")

print("\nThe normalizer:")
for message, normalized in zip(MESSAGES, normalizer.predict(MESSAGES), strict=True):
    print(f"  {message:44}→  {normalized}")

print("\nNext, try your own text in a browser or a pipe, and your own file of texts and labels:")
print(f"  .venv/bin/pip install -e '.[serve]' && .venv/bin/altitude serve {classifier_path}")
print(f"  echo 'r u coming 2nite' | .venv/bin/altitude predict {normalizer_path}")
print("  .venv/bin/altitude train data=file data.train=YOUR.csv")
