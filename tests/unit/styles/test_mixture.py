import numpy as np

from geostyle.styles.mixture import fit_mixture, style_count


def test_a_refit_keeps_the_ids_of_styles_that_are_still_there():
    rng, centres = np.random.default_rng(0), np.eye(5)

    def sample(*sizes):
        return np.repeat(centres, sizes, axis=0) + rng.normal(0, 0.1, (sum(sizes), 5))

    first = fit_mixture(sample(300, 200, 100, 0, 0), 3)
    assert first.ids[first.probabilities(centres[:3]).argmax(axis=1)].tolist() == [1, 2, 3]
    second = fit_mixture(sample(100, 0, 500, 300, 200), 4, first, issued=3)
    assert second.ids[second.probabilities(centres[[0, 2, 3, 4]]).argmax(axis=1)].tolist() == [
        1,
        3,
        4,
        5,
    ]


def test_a_small_city_gets_few_styles_or_none():
    assert [style_count(people, 12) for people in (49, 50, 130, 10**6)] == [0, 2, 5, 12]
