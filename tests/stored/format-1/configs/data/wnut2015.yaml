_target_: altitude_corpora.normalization.wnut2015
task: normalization
with_test: ${test}
limits: ${limits}

split: official  # paper: the training tweets alone, cut 90/5/5
