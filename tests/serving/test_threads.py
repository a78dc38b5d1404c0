"""One recommender under several threads."""

import time
import warnings
from concurrent.futures import ThreadPoolExecutor

from tvdiff_pyg import Recommender


def ask(model, number):
    user, item = f"u{number}", f"b{number % 12}"
    return (
        model.recommend(user, deny=item),
        model.recommend(user, recent=item),
        model.recommend_basket([item, "a1"]),
        model.similar(item),
        model.score([(user, item)]),
        model.explain(user),
    )


def test_threads_get_the_answers_that_one_thread_gets(run, model):
    expected = [ask(model, number) for number in range(16)]
    fresh, filters = Recommender.load(run), list(warnings.filters)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(ask, [fresh] * 16, range(16))) == expected
    assert warnings.filters == filters


def test_a_scorer_is_never_entered_twice(torch_run):
    model, inside, most = Recommender.load(torch_run), [], []
    scorer = model._run.model.scorer

    def watched(history, users):
        inside.append(None)
        time.sleep(0.002)
        most.append(len(inside))
        inside.pop()
        return scorer(history, users)

    model._run.model.scorer = watched
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(model.recommend, model.users[:12]))
    assert most == [1] * 12
