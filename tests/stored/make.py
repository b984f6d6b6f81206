"""Write the tiny models that later releases must still load, with their answers.

Usage: python tests/stored/make.py

Run it and make_runs.py when a format is released. It adds the models that `format-VERSION` lacks,
and never rewrites one. To pin another model, add a line to MODELS.
"""

import contextlib
import hashlib
import json
import shutil
import sys
import tempfile
from pathlib import Path
from unittest import mock

import toy_data
from answers import answers

import framework
from altitude_corpora.chat import chat_sample
from framework.storage.upgrades import FORMAT_VERSION

HERE = Path(__file__).resolve().parent
FORMAT = HERE / f"format-{FORMAT_VERSION}"
WHOLE_RUN = "lookup"  # of the others, only the model is kept

TEXTS = [
    "w1 w2 W3 w77",
    "w8, w9 w10 w11!",
    "",
    "u r gr8",
    "Ppl r waitin, thxxx 😀",
    "my note book isnt heeere",
]
CHAT = [
    "thx for the ride , u r the best",
    "im at the cafe in paris . see u there !",
    "PLS CALL ME WHEN U LAND",
    "Maria And Tom R Coming 2nite",
    "i dont thnk the bbc said its 20 degrees in london",
    "@sam did u get my iphone bak from anna ?",
    "we met jose on mondayyy , he was a litle naive",
    "ok , ill bring 2 tickts forthe nba game #friday",
    "My fiancee sent her résumé to nasa yester day",
    "thanksss ! i cant wiat to see new york in june",
    "is the Youtube vdeo abuot berlin any goood ?",
    "sorrry . the trian to zurich leaves at 9 tmrw",
    "no body told anna that the week end was cancelld 😀",
    "idk what ur talkin about lol",
    "omg that was sooo gr8 , ppl were laughin",
    "gonna be late cuz the bus isnt here",
    "Can't wait , it's gonna be a looong day",
    "wanna grab sum food b4 the movie ?",
    "the shop is open and we are here",
    "THANKS ! I cant beleive it . See yuo tomorow",
    "tell her u won teh game",
    "whre are yu goin tonite",
    "Tom said Anna was in London on Monday",
    "did you seethe mesage i snt you",
    "my frend Priya luvs quokkas",
    "heyyy , wats up",
    "pleeease dont forget the tikets agian",
    "yesss",
    "José is at teh café , come overr",
    "its realy cold tday , brng a coat",
    "",
]
TURKISH_AND_RUSSIAN_CHAT = [
    "bugun istanbul cok guzel , yarin gorusuruz",
    "iyi aksamlar ayse , nasilsin ?",
    "Isik acik kaldi . iceri gelirmisin ?",
    "ALI YARIN İZMİR ICIN 2 BILET ALACAK",
    "tesekkur ederimmm , simdi ise gidiyrum",
    "@deniz ogleden snra çay icelim mi ?",
    "ilk oto büs saat 8 gibi geliyo #sabah",
    "İyi Akşamlar , Çok Güzelll",
    "yarın izmir için bilet alacak",
    "приветтт , маша ! что ты делаеш сегодня ?",
    "спсибо , я сейчс еду вмоскву",
    "все хорошо . позвони мне еще раз вече ром",
    "ПРИВЕТ , ЧТО ДЕЛАЕШЬ",
]

POISSON = "data.train_size=60 data.length=60 test=false"
NETWORKS = " ".join(
    f"model.{network}.{setting}"
    for network in ("normalizer", "flagger")
    for setting in ("units=40", "dropout_rate=0", "pretrain_epochs=[5,30]")
)
# A low rate leaves many candidates plausible, so that many leaves show in the answers.
RANKER = "model=ranker data=file model.rounds=60 model.learning_rate=0.04 model.folds=3"
DROPOUT = "model=dropout data=file model.min_count=2"
EMBEDDING = "model=embedding data=file model.encoder=encoder model.ngrams.char_ngrams=0"
ADDRESSES = ["user{}@example.com", "https://example.com/{}", "90210{:03}"]
TOPICAL = toy_data.CLASSIFIER_TEXTS

# A model's folder: the overrides that train it, and the texts that it is asked about.
MODELS = {
    "dropout": (f"model=dropout {POISSON} model.char_ngrams=3 model.min_count=4", TEXTS),
    "naive_bayes": (f"model=naive_bayes {POISSON}", TEXTS),
    "lookup": ("model=lookup data=chat_sample", TEXTS),
    "normalizer": (
        f"model=normalizer data=chat_sample model.window=12 model.embedding=8 {NETWORKS}",
        TEXTS,
    ),
    "ranker": (
        "model=ranker data=chat_sample model.language=none model.rounds=60 model.leaves=8 "
        "model.word_list=toy-words.txt",
        TEXTS,
    ),
    "ranker_capitals": (
        f"{RANKER} data.train=english.norm model.language=en model.word_list=standard-words.txt",
        CHAT,
    ),
    "ranker_turkish_russian": (
        f"{RANKER} data.train=turkish.norm model.language=[tr,ru] model.generated=0 "
        "model.word_list=standard-words.txt",
        TURKISH_AND_RUSSIAN_CHAT,
    ),
    "dropout_word_pairs": (
        f"{DROPOUT} data.train=four-topics.jsonl model.pair_window=4 model.char_ngrams=5",
        TOPICAL,
    ),
    "dropout_trigram_counts": (
        f"{DROPOUT} data.train=two-topics.jsonl model.word_ngrams=3 model.char_ngrams=0 "
        "model.counts=true model.min_count=1 model.length_power=0.25",
        TOPICAL,
    ),
    "dropout_multilabel": (f"{DROPOUT} data.train=several-labels.jsonl", TOPICAL),
    "dropout_preprocess": (
        f"{DROPOUT} data.train=two-topics.jsonl model.char_ngrams=0 preprocess=lookup",
        ["pls refund the invoice", "pls pls , latte", "Pls , ppl were charged twice", "thx", ""],
    ),
    "naive_bayes_four_classes": (
        "model=naive_bayes data=file data.train=four-topics.jsonl model.word_ngrams=2",
        TOPICAL,
    ),
    "dropout_marginalized": (
        f"{DROPOUT} data.train=two-topics.jsonl model.method=marginalized model.char_ngrams=0",
        TOPICAL,
    ),
    "dropout_quantized": (
        f"{DROPOUT} data.train=four-topics.jsonl model.max_megabytes=0.035",
        TOPICAL,
    ),
    "embedding": (f"{EMBEDDING} data.train=four-topics.jsonl", TOPICAL),
    "embedding_multilabel": (f"{EMBEDDING} data.train=several-labels.jsonl", TOPICAL),
    "embedding_cascade": (f"{EMBEDDING} data.train=many.jsonl data.val=more.jsonl", TOPICAL),
    "embedding_class_names": (f"{EMBEDDING} classes=classes.csv unlabelled=many.jsonl", TOPICAL),
    "dropout_addresses_and_whole_labels": (
        f"{DROPOUT} data.train=addresses.jsonl model.char_ngrams=3",
        [*(f"see {form.format(7)}" for form in ADDRESSES), "see 4111 1111 1111 1111", "see 12", ""],
    ),
    "ranker_real_word_errors": (
        f"{RANKER} data.train=english.norm model.language=en model.real_word_errors=true",
        [*CHAT, "i got a letter form my friend", "she is older then me", "ik weet dat u dat wilt"],
    ),
}


def write_data():
    """Write the files that MODELS names, and return the words of the rankers' languages."""
    sys.path.append(str(HERE.parent))
    from tiny_encoder import write_tiny_encoder

    write_tiny_encoder(Path("encoder"))
    toy_data.write_documents("two-topics.jsonl", topics=2)
    toy_data.write_documents("four-topics.jsonl", topics=4)
    toy_data.write_documents("several-labels.jsonl", topics=3, several_labels=True)
    toy_data.write_documents("many.jsonl", topics=4, count=600)
    lines = Path("many.jsonl").read_text("utf-8").splitlines(keepends=True)
    Path("many.jsonl").write_text("".join(lines[:300]), "utf-8")
    Path("more.jsonl").write_text("".join(lines[300:]), "utf-8")
    classes = [f"{name},{words}" for name, words in toy_data.TOPICS.items()]
    Path("classes.csv").write_text("\n".join(["label,description", *classes]), "utf-8")
    rows = (
        {"text": f"{json.loads(line)['text']} {ADDRESSES[i % 3].format(i)}", "label": i % 3}
        for i, line in enumerate(lines[:60])
    )
    Path("addresses.jsonl").write_text("\n".join(map(json.dumps, rows)), "utf-8")
    english = toy_data.english(seed=0, repeats=10)
    turkish = toy_data.turkish_and_russian(seed=0, repeats=12)
    toy_data.write_sentences("english.norm", english)
    toy_data.write_sentences("turkish.norm", turkish)

    chat_words = toy_data.gold_words(chat_sample().train)
    standard = f"{toy_data.ENGLISH} {toy_data.TURKISH_AND_RUSSIAN}".split()
    words = sorted({*chat_words, *filter(str.isalpha, standard)})
    Path("toy-words.txt").write_text("\n".join(chat_words), "utf-8")
    Path("standard-words.txt").write_text("\n".join(words[::2]), "utf-8")
    return words


def train(name, overrides):
    quiet = ["logger=none", "report=false"]
    return framework.train([*overrides.split(), *quiet, f"output_dir={name}"])


def copy_run(source, target):
    """The one edit: absolute paths are made relative, and the files get their new digests."""
    shutil.copytree(source, target)
    for path in target.rglob("*"):
        if path.name in ("run.json", "config.yaml", "train.log", "sweep.json", "multirun.yaml"):
            new = old = path.read_bytes()
            for folder in map(bytes, (Path.cwd(), HERE.parents[1])):
                new = new.replace(folder + b"/", b"").replace(folder, b".")
            path.write_bytes(new)
            inventory = path.with_name(".altitude-files.json")
            digests = (hashlib.sha256(content).hexdigest() for content in (old, new))
            inventory.write_text(inventory.read_text().replace(*digests))


def keep(run, texts, folder, whole_run=False):
    """Copy the run's model to `folder`, and write its answers beside it, one on each line."""
    copy_run(*((run.path, folder) if whole_run else (run.model, folder / "model")))
    sections = []
    for kind, items in answers(framework.load(run.model), texts).items():
        lines = ",\n".join(f"    {json.dumps(item, ensure_ascii=False)}" for item in items)
        sections.append(f'  "{kind}": [\n{lines}\n  ]')
    (folder / "expected.json").write_text("{\n" + ",\n".join(sections) + "\n}\n", "utf-8")


def main():
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        words = write_data()
        bands, lemmas = toy_data.frequency_bands(words), {word: word for word in words[::3]}
        # This run is also the normalizer that `preprocess` names.
        whole = train(WHOLE_RUN, MODELS[WHOLE_RUN][0])
        # A ranker copies its word lists, and the real ones are large and not ours.
        with (
            mock.patch("wordfreq.read_cBpack", return_value=bands),
            mock.patch("altitude_ranker.language.vocabulary._lemmas", return_value=lemmas),
        ):
            for name, (overrides, texts) in MODELS.items():
                if not (folder := FORMAT / name).exists():
                    run = whole if name == WHOLE_RUN else train(name, overrides)
                    keep(run, texts, folder, whole_run=run is whole)


if __name__ == "__main__":
    main()
