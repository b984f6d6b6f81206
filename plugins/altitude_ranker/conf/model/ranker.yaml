_target_: altitude_ranker.learner.RankerLearner
task: normalization

language: auto   # whose word frequencies to use: a code such as nl, a list such as [tr,de], or none
words: 200000    # how many of them
word_list: null  # a file of standard spellings, one on each line, such as SCOWL

generated: auto        # made-up examples to learn from too; auto: some for a very small corpus
generated_weight: 0.3  # beside 1 for a real one

guard: true        # for raw text, also learn from edited text; there is some for English
edited_text: null  # a file of correct text in your language or field, for the guard

real_word_errors: false  # in English raw text, also fix words that are often confused: form, from
context: null            # a pretrained masked-word model, by its name on the Hub or its folder

without: []  # features to leave out, by the start of their names, such as [fit,token.zipf]
gate: 0.08   # a token that is less likely than this to change gets no candidates; higher is faster
beam: 14     # of the search for known words; lower is faster
quick_search: false  # in English, list only the likeliest candidates, with half the beam
folds: 8
rounds: 300
leaves: 31
learning_rate: 0.1
network_share: 0.5   # of a small neural network in the scores of doubtful tokens; 0: trees alone
threshold: 0.2       # an edit is made above this confidence
text_threshold: 0.6  # in raw text, where a wrong edit costs more than a missed one, also above this
least_odds: 1.0      # and only if it is this many times as likely as leaving the token alone
