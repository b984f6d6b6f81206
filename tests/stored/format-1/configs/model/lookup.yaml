_target_: altitude_lookup.LookupLearner
task: normalization
