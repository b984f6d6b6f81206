# Made-up sentences in the model's language, for experiment=starter. Scores on them are no evidence.
_target_: altitude_ranker.starter.starter
task: normalization

language: ${oc.select:model.language,en}
words: ${oc.select:model.words,200000}
