"""A BERT with random weights, so that quick tests of model=embedding need no download."""

import string

from support import FILLER, TOPICS


def write_tiny_encoder(folder, seed=0):
    import torch
    from tokenizers import BertWordPieceTokenizer
    from transformers import BertConfig, BertModel

    words = {word for topic in TOPICS.values() for word in topic} | set(FILLER)
    letters = [prefix + letter for prefix in ("", "##") for letter in string.ascii_lowercase]
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *sorted(words | set(letters))]
    config = BertConfig(
        vocab_size=len(vocabulary),
        hidden_size=32,
        intermediate_size=64,
        num_attention_heads=2,
        num_hidden_layers=3,
        max_position_embeddings=64,
    )
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        BertModel(config).save_pretrained(folder)
    ids = {token: i for i, token in enumerate(vocabulary)}
    BertWordPieceTokenizer(ids).save(str(folder / "tokenizer.json"))
    return folder
