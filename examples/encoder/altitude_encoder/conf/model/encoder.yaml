_target_: altitude_encoder.learner.EncoderLearner
task: classification

pretrained: sentence-transformers/all-MiniLM-L6-v2  # a name on the Hugging Face Hub, or a folder
max_tokens: 128
epochs: 3
learning_rate: 0.0001
batch_size: 32
