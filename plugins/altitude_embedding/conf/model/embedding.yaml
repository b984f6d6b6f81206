# A frozen sentence encoder together with n-grams, for few labels. It needs the extra `embedding`.
defaults:
  - dropout@ngrams
  - _self_

_target_: altitude_embedding.learner.EmbeddingLearner
task: classification

encoder: null        # a name on the Hugging Face Hub, or a folder; null: chosen from the data
max_tokens: 256      # the encoder reads so many of a text, and the n-grams all of it
label_names: true    # each label's own name is one more example of it
ngram_share: null    # the n-grams' part of the blend, 0 to 1; null: fitted on held-out scores
max_examples: 16000  # the encoder's head learns from at most so many; its cost is their cube
max_unlabelled: 6000 # and trains itself on at most so many texts of unlabelled=FILE
epochs: 10           # steps that fit the head's kernel
teaches: false       # keep all unlabelled texts' vectors, since each fold will label them

ngrams:  # the settings of model=dropout
  hints: false
