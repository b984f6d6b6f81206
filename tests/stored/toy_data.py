"""The data that the saved models learn from and are asked about. All of it is model-written."""

import json
import random
import unicodedata
from pathlib import Path

from altitude_corpora.chat import chat_sample
from framework import Sentence

TOPICS = {
    "billing": "invoice refund charged twice £20 3.50 can't overdue e-mail VAT",
    "café": "crème brûlée Größe straße İstanbul ılık naïve señor latte ☕",
    "доставка": "посылка курьер Опоздал где заказ δέμα ΟΔΟΣ αργεί 📦 адрес",
    "天気": "東京 雨です 今日は晴れ 날씨 좋다 मौसम बारिश طقس مطر ฝนตก",
}
FILLER = "the my is was not so very please we it ! ? , ..."
CLASSIFIER_TEXTS = [
    "I was charged twice, please refund £20!",
    "refund refund refund refund the the the invoice",
    "twice it was not so very overdue charged",
    "Can't pay 3.50 VAT; can’t e-mail the INVOICE...",
    "invoices refunded, overdueee",
    "Crème brûlée, naïve señor ☕☕",
    unicodedata.normalize("NFD", "crème brûlée"),
    "GRÖSSE Größe STRASSE straße İSTANBUL ılık ILIK",
    "ｌａｔｔｅ\u00a0please\tnot\nlatte re\u200bfund",
    "Курьер опоздал, где посылка?! 📦",
    "το δέμα αργεί, ΟΔΟΣ οδος",
    "東京は雨です。今日は晴れ",
    "날씨 좋다 मौसम बारिश",
    "طقس مطر ฝนตก 👍🏽",
    "my latte invoice, курьер, 東京",
    "@sam #refund snake_case 12,000 (so) 'very'",
    "the invoice was not so very overdue , " * 12,
    "unheard zebra",
    "?!",
    "",
]

# Standard text, to which `noisy` adds the mistakes.
ENGLISH = """\
Maria and Tom are at the café in Paris . See you there !
I think the BBC said it's 20 degrees in London
@sam Did you get my iPhone back from Anna ?
We met José on Monday , he was a little naïve
OK , I'll bring 2 tickets for the NBA game #friday
My fiancée sent her résumé to NASA yesterday
Thanks ! I can't wait to see New York in June
Is the YouTube video about Berlin any good ?
Sorry . The train to Zürich leaves at 9 tomorrow
Nobody told Anna that the weekend was cancelled 😀"""
TURKISH_AND_RUSSIAN = """\
Bugün İstanbul çok güzel , yarın görüşürüz
İyi akşamlar Ayşe , nasılsın ?
Işık açık kaldı . İçeri gelir misin ?
Ali yarın İzmir için 2 bilet alacak
Teşekkür ederim , şimdi işe gidiyorum
@deniz Öğleden sonra çay içelim mi ?
İlk otobüs saat 8 gibi geliyor #sabah
Привет , Маша ! Что ты делаешь сегодня ?
Спасибо , я сейчас еду в Москву
Всё хорошо . Позвони мне ещё раз вечером"""


def write_documents(path, topics, count=96, several_labels=False):
    """Write texts about the first `topics` of TOPICS, as JSON lines."""
    rng, names = random.Random(0), list(TOPICS)[:topics]
    lines = []
    for i in range(count):
        labels = [names[i % topics]]
        if several_labels and rng.random() < 0.5:
            labels = sorted({*labels, rng.choice(names)})
        words = [word for label in labels for word in rng.choices(TOPICS[label].split(), k=3)]
        # A word of any topic keeps the probabilities away from 0 and 1, where they tell nothing.
        words += rng.choices(TOPICS[rng.choice(names)].split(), k=2)
        words += rng.choices(FILLER.split(), k=rng.randint(1, 5))
        text = " ".join(rng.sample(words, len(words)))
        row = {"text": text, "label": labels if several_labels else labels[0]}
        lines.append(json.dumps(row, ensure_ascii=False) + "\n")
    Path(path).write_text("".join(lines), "utf-8")


def write_sentences(path, sentences):
    """Write a token and its gold form on each line, with an empty line after each sentence."""
    blocks = ("".join(map("{}\t{}\n".format, *sentence)) + "\n" for sentence in sentences)
    Path(path).write_text("".join(blocks), "utf-8")


def english(seed, repeats):
    """Part of the chat sample, and `repeats` copies of ENGLISH, with mistakes and capitals."""
    chat = chat_sample().train[seed::3]
    return noisy([*chat, *_standard(ENGLISH) * repeats], seed)


def turkish_and_russian(seed, repeats):
    return noisy(_standard(TURKISH_AND_RUSSIAN) * repeats, seed)


def noisy(sentences, seed):
    """The sentences with mistakes of every kind, of which some are left uncorrected.

    Gold forms that can't be predicted make trees split on every feature that varies.
    """
    rng = random.Random(seed)
    return [_noisy_sentence(sentence, rng) for sentence in sentences]


def gold_words(sentences):
    return sorted({word for s in sentences for word in " ".join(s.gold).split() if word.isalpha()})


def frequency_bands(words):
    """Made-up word frequencies, as wordfreq stores them: band i has the Zipf value 9 - i / 100."""
    bands = [[] for _ in range(800)]
    for word in sorted({word.replace("İ", "i").lower() for word in words}):
        bands[min(150 + 40 * len(word) + random.Random(word).randrange(250), 799)].append(word)
    return bands


def _standard(text):
    return [Sentence(line.split(), line.split()) for line in text.splitlines()]


def _noisy_sentence(sentence, rng):
    carelessness = rng.choice([0.1, 0.3, 0.6])
    recase = rng.choice([str, str, str, str.lower, str.lower, str.upper, str.capitalize])
    tokens, gold = [], []
    for token, form in zip(*sentence, strict=True):
        typed, meant = [token], [form]
        if token == form and token[0].isalpha() and len(token) > 1 and rng.random() < carelessness:
            typed = _mistyped(token, rng)
            meant = typed if rng.random() < 0.15 else [form, ""][: len(typed)]
        elif token.isdigit() and rng.random() < 0.3:
            meant = [{"2": "two", "8": "sekiz", "9": "nine"}.get(token, form)]
        elif form.isalpha() and gold and gold[-1].isalpha() and rng.random() < carelessness / 5:
            typed, meant = [tokens.pop() + token], [f"{gold.pop()} {form}"]
        if not tokens or rng.random() < 0.06:
            meant = [word[:1].upper() + word[1:] for word in meant]
        tokens += map(recase, typed)
        gold += meant
    return Sentence(tokens, gold)


def _mistyped(word, rng):
    """The one or two tokens that someone in a hurry makes of `word`."""
    i = rng.randrange(1, len(word))
    bare = "".join(filter(str.isalpha, unicodedata.normalize("NFD", word.replace("ı", "i"))))
    mistakes = [
        word[:i] + word[i] * rng.randint(2, 4) + word[i + 1 :],
        word + word[-1] * rng.randint(1, 3),
        word[:i] + word[i + 1 :],
        word[: i - 1] + word[i] + word[i - 1] + word[i + 1 :],
        word[0] + "".join(letter for letter in word[1:] if letter not in "aeiou"),
        f"{word[:i]} {word[i:]}",
    ]
    return (bare if bare != word and rng.random() < 0.6 else rng.choice(mistakes)).split()
