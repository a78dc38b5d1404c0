from tvdiff_pyg.training.search import climb

GRID = {"x": range(5), "y": range(5)}


def ridge(values):
    """Highest at (4, 0), and lower on both sides of the line x + y = 4."""
    return values["x"] - 10 * abs(values["x"] + values["y"] - 4)


def test_single_moves_reach_the_top_of_a_bowl_and_try_nothing_twice():
    tried = []

    def bowl(values):
        tried.append((values["x"], values["y"]))
        return -((values["x"] - 1) ** 2) - (values["y"] - 3) ** 2

    assert climb(bowl, {"x": 2, "y": 2}, GRID, pairs=False) == {"x": 1, "y": 3}
    assert len(tried) == len(set(tried)) < 25


def test_only_paired_moves_follow_a_ridge():
    assert climb(ridge, {"x": 2, "y": 2}, GRID, pairs=False) == {"x": 2, "y": 2}
    assert climb(ridge, {"x": 2, "y": 2}, GRID, pairs=True) == {"x": 4, "y": 0}


def test_a_tie_goes_to_the_first_candidate():
    assert climb(lambda _: 0, {"x": "auto"}, {"x": (3, 1)}, pairs=True) == {"x": 3}
