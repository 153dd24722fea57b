"""Polylingual LDA by batched variational inference. LDA is its case of one language.

Documents are 0/1 matrices, so a whole E step is two matrix products for each language.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits
from torch import Tensor

from geostyle.core.arrays import FloatArray

_BATCH = 4096
_SHARPNESS = 6
_FOLDING_STEPS = 2
_DENSE = 0.02  # above this part of nonzero cells, dense products are the faster


@dataclass(frozen=True)
class Priors:
    alpha: float  # of a document's topics
    beta: float = 0.05  # of a topic's words


class _Language:
    """A batch of documents in one language, each word weighted."""

    def __init__(self, words: csr_array, device: str) -> None:
        self._dense = words.nnz > _DENSE * np.prod(words.shape)
        if self._dense:
            self._counts = torch.from_numpy(words.toarray()).to(device, torch.float32)
        else:
            cells = words.tocoo()
            self._rows, self._columns = (
                torch.from_numpy(x).to(device, torch.long) for x in cells.coords
            )
            self._counts = torch.from_numpy(cells.data).to(device, torch.float32)[:, None]

    def pull(self, theta: Tensor, phi: Tensor, on_words: bool = False) -> Tensor:
        """Σ count / (θ·φ) times φ for each document, or times θ for each word. φ is (words, topics)."""
        if self._dense:
            ratio = (theta @ phi.T).reciprocal_().mul_(self._counts)
            return ratio.T @ theta if on_words else ratio @ phi
        own, word = theta[self._rows], phi[self._columns]
        ratio = self._counts / (own * word).sum(1, keepdim=True)
        if on_words:
            return torch.zeros_like(phi).index_put_((self._columns,), ratio * own, accumulate=True)
        return torch.zeros_like(theta).index_put_((self._rows,), ratio * word, accumulate=True)


def _expected(dirichlet: Tensor, dim: int) -> Tensor:
    """exp E[log p], up to a factor for each row, which cancels. The floor keeps products from
    being denormal, which CPUs compute very slowly."""
    log = dirichlet.digamma() - dirichlet.sum(dim, keepdim=True).digamma()
    return log.sub_(log.amax(1, keepdim=True)).clamp_min_(-25).exp_()


def _documents(
    batch: Sequence[_Language], phis: Sequence[Tensor], gamma: Tensor, alpha: float, steps: int
) -> Tensor:
    for _ in range(steps):
        theta = _expected(gamma, 1)
        gamma = alpha + theta * sum(
            each.pull(theta, phi) for each, phi in zip(batch, phis, strict=True)
        )
    return gamma


def fit_topics(
    corpus: Sequence[csr_array],
    topics: int,
    priors: Priors,
    passes: int,
    seed: int,
    device: str = "cpu",
) -> list[FloatArray]:
    """Each language's Dirichlet over words, (words, topics), from its weighted (documents, words).

    A corpus of up to 4,096 documents is one batch. A larger one takes as many steps of stochastic
    variational inference (Hoffman et al. 2010), and at least one pass.
    """
    rng, count = np.random.default_rng(seed), corpus[0].shape[0]
    whole = count <= _BATCH
    rows = rng.permutation(count)[:_BATCH]
    batch = [_Language(words[rows], device) for words in corpus]
    gamma = _starting_topics([words[rows] for words in corpus], topics, seed).to(device)
    flat = [torch.ones(words.shape[1], topics, device=device) for words in corpus]
    lambdas = [
        priors.beta + each.pull(gamma, one, True) * count / len(rows)
        for each, one in zip(batch, flat, strict=True)
    ]
    gamma = 1 + gamma
    for step in range(max(passes, -(-count // _BATCH))):
        phis = [_expected(each, 0) for each in lambdas]
        if not whole:
            rows = rng.choice(count, _BATCH, replace=False)
            batch, gamma = (
                [_Language(words[rows], device) for words in corpus],
                torch.ones_like(gamma),
            )
        # A document's topics start where they were, but loosened, so that lost ones can return.
        gamma = _documents(batch, phis, gamma + gamma.mean(), priors.alpha, 3 if whole else 5)
        theta, rate = _expected(gamma, 1), 1.0 if whole else (step + 2) ** -0.5
        for old, each, phi in zip(lambdas, batch, phis, strict=True):
            old.lerp_(priors.beta + phi * each.pull(theta, phi, True) * count / len(rows), rate)
    return [each.cpu().numpy() for each in lambdas]


def _starting_topics(corpus: Sequence[csr_array], topics: int, seed: int) -> Tensor:
    """Soft k-means clusters of the documents, which give far better optima than noise does."""
    generator = torch.Generator().manual_seed(seed)
    parts: list[Any] = []
    for words in corpus:
        rarity = np.log((1 + words.shape[0]) / (1 + (words > 0).sum(axis=0))).astype(np.float32)
        sketch = torch.randn(words.shape[1], 256, generator=generator).numpy() * rarity[:, None]
        part = torch.from_numpy(words @ sketch).float()
        parts.append(torch.nn.functional.normalize(part - part.mean(0)) * float(words.sum()) ** 0.5)
    x = torch.nn.functional.normalize(torch.cat(parts, dim=1))
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):  # of repeated documents
        clusters = KMeans(min(topics, len(x)), n_init=3, max_iter=20, random_state=seed).fit(
            x.numpy()
        )
    centres = torch.from_numpy(clusters.cluster_centers_)[torch.arange(topics) % len(x)]
    member = (_SHARPNESS * x @ torch.nn.functional.normalize(centres).T).softmax(1)
    return member + 0.2 / topics * torch.rand(member.shape, generator=generator)


def document_topics(
    corpus: Sequence[csr_array], lambdas: Sequence[FloatArray], device: str = "cpu"
) -> FloatArray:
    """Each document's topic weights, (documents, topics). New documents are folded in by this too.

    It stops after two steps from even weights. Run to the end, a document of a few words gives all
    its weight to one of the several topics that it suits, and its cosines with others turn to noise.
    """
    phis = [_expected(torch.tensor(each, device=device), 0) for each in lambdas]
    weights = []
    for start in range(0, corpus[0].shape[0], _BATCH):
        parts = [words[start : start + _BATCH] for words in corpus]
        gamma = torch.ones(parts[0].shape[0], phis[0].shape[1], device=device)
        gamma = _documents(
            [_Language(words, device) for words in parts], phis, gamma, 1e-3, _FOLDING_STEPS
        )
        weights.append((gamma / gamma.sum(1, keepdim=True)).cpu().numpy())
    return np.concatenate(weights)
