import numpy as np
import pytest

from facetell.augmentation.blending import create_graft

BLACK, WHITE = (np.full((100, 100, 3), value, np.uint8) for value in (0, 255))
EYE, MOUTH = (35, 30), (77, 50)


@pytest.mark.parametrize(("region", "inside", "outside"), [("mouth", MOUTH, EYE), ("eyes", EYE, MOUTH)])
@pytest.mark.parametrize("seed", range(5))
def test_graft_changes_only_its_region_and_its_mask_says_where(region, inside, outside, seed):
    graft = create_graft(BLACK, WHITE, region, np.random.default_rng(seed))
    assert graft.mask[inside] > 0.5
    assert graft.mask[outside] < 0.01
    np.testing.assert_allclose(graft.image[..., 0], 255 * graft.mask, atol=1)
