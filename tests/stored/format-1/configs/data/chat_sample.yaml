# Model-written, for demonstrations: its scores are no evidence.
_target_: altitude_corpora.chat.chat_sample
task: normalization
