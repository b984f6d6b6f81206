# @package _global_
# A language model labels some of the unlabelled texts, an encoder spreads its answers over the
# rest, and plain n-grams learn from that. It needs the extra `llm`.
#   altitude train experiment=llm_teacher classes=classes.csv unlabelled=pool.csv \
#     teacher.base_url=http://127.0.0.1:8080/v1 teacher.name=MODEL
defaults:
  - /model@teacher.spreader: embedding
  - override /model: dropout
  - override /data: file
  - _self_

teacher:
  _target_: altitude_llm.teacher.LanguageModelTeacher
  base_url: null        # the server. There is no default
  name: null            # the model, as the server calls it
  key_variable: OPENAI_API_KEY  # the environment variable that holds the key, if one is needed
  budget: 1000          # at most so many texts are sent
  rounds: 5             # each round's texts are chosen from the answers so far; 0: all at random
  instructions: ""      # added to the prompt, such as what the texts are
  max_characters: 4000  # of a text that are sent
  concurrency: 4        # requests at a time
  timeout: 60           # seconds for a request
  retries: 4            # after a rate limit, a timeout or a server's error
  cache: null           # the folder of the answers' cache; null: the user's cache folder
  request:              # further fields of each request; null leaves one out
    temperature: 0
    max_tokens: 100
  spreader:             # the settings of model=embedding
    teaches: true
