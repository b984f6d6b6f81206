_target_: altitude_corpora.normalization.multilexnorm
task: normalization
with_test: ${test}

language: en  # da, de, en, es, hr, iden, it, nl, sl, sr, tr or trde
