"""Choosing a head's kernel on labelled texts. Without any, Lightning isn't imported."""

from altitude_embedding.head.fitting import HeadFitter
from altitude_embedding.head.ridge import Examples, Kernel
from framework import Document, Run, UserError, indicator_matrix

SCORED_TEXTS = 1000  # of the held-out ones, in each epoch


def initial_loss(fitter: HeadFitter, examples: Examples, labels: list[str]) -> float:
    """The leave-one-out loss of `examples` before any learning, by which encoders are compared."""
    from altitude_embedding.head.module import Batch, KernelModule

    module = KernelModule(Kernel.initial(fitter.poolings), labels, examples.multilabel)
    return module.requires_grad_(False).loss(Batch.of(examples)).item()


def tuned(
    fitter: HeadFitter,
    examples: Examples,
    labels: list[str],
    held_out: list[Document],
    epochs: int,
    run: Run,
) -> Kernel:
    """The kernel that `examples` suggest. The documents `held_out` are only scored."""
    initial = Kernel.initial(fitter.poolings)
    if len(examples.truth) < 2:
        return initial

    from altitude_embedding.head.module import Batch, HeldOut, KernelModule

    identities = [embedder.identity for embedder in fitter.embedders]
    if run.inherit("encoders", identities) != identities:
        raise UserError(
            "The run of init_from has another encoder, and its kernel suits no other. "
            "Set model.encoder and model.max_tokens as they were there, or leave init_from out."
        )
    train, val, known = Batch.of(examples), None, set(labels)
    if scored := [each for each in held_out if known.issuperset(each.labels)][:SCORED_TEXTS]:
        fitter.remember([document.text for document in held_out], run)
        vectors = fitter.vectors([document.text for document in scored], run)
        val = [HeldOut.of(vectors, indicator_matrix(scored, labels), examples, train)]
    module = KernelModule(initial, labels, examples.multilabel)
    # A class without texts has only its name, which the other classes' texts would do without.
    module.name_weight.requires_grad_(bool(examples.truth.any(axis=0).all()) or examples.multilabel)
    run.fit(module, [train], val, collate=lambda only: only[0], epochs=epochs, stage="kernel")
    return module.learned()
