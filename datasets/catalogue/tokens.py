"""Words and categories under tf-idf weights, through scikit-learn."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from scipy.sparse import csr_array

Values = Mapping[str, Sequence[list[str]]]
"""By column, each item's values."""

_UNSPACED = re.compile(
    "[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af]+"
)
"""Thai, Lao, Tibetan, Burmese, Khmer, Japanese and Chinese."""
_WORD = r"[\w\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff]{2,}"
"""With the vowel signs and accents that are not letters to a regular expression."""


def tf_idf(
    count: int, texts: Values, categories: Values, known: Sequence[str] = ()
) -> tuple[csr_array, list[str]]:
    """Items x tokens with rows of unit length, and the tokens, of which ``known`` come first.

    Text columns share their words, and a category is the token ``column=value``. A token that
    only one item has links it to no other, and is left out.
    """
    # Importing scikit-learn takes a second, which data with no catalogue is spared.
    from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

    words = CountVectorizer(token_pattern=_WORD).build_analyzer()
    grams = CountVectorizer(analyzer="char", ngram_range=(1, 3)).build_analyzer()

    def tokens_of(item: int) -> list[str]:
        found = [f"{name}={value}" for name, cells in categories.items() for value in cells[item]]
        for cells in texts.values():
            found += _text_tokens(" ".join(cells[item]), words, grams)
        return found

    if not any(map(tokens_of, range(count))):
        return _no_entries(count, len(known)), list(known)
    counter = CountVectorizer(analyzer=tokens_of, dtype=np.float32)
    counts = counter.fit_transform(range(count))
    is_shared = np.bincount(counts.indices) > 1
    tokens = list(dict.fromkeys([*known, *counter.get_feature_names_out()[is_shared]]))
    if not tokens:
        return _no_entries(count, 0), []
    counts.resize(count, len(is_shared) + 1)  # an empty column, for known tokens that are gone
    counts = counts[:, [counter.vocabulary_.get(token, len(is_shared)) for token in tokens]]
    return csr_array(TfidfTransformer(sublinear_tf=True).fit_transform(counts)), tokens


def _no_entries(rows: int, columns: int) -> csr_array:
    # SciPy's stubs take any shape for that of a vector.
    return csr_array((rows, columns), dtype=np.float32)  # type: ignore[return-value]


def _text_tokens(
    text: str, words: Callable[[str], list[str]], grams: Callable[[str], list[str]]
) -> list[str]:
    text = unicodedata.normalize("NFKC", text)
    unspaced = [gram for run in _UNSPACED.findall(text) for gram in grams(run)]
    return words(_UNSPACED.sub(" ", text)) + unspaced
