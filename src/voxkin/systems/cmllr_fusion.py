"""The CMLLR-SVM paper's all-combination system: three members, each in both directions."""

from voxkin.systems import cmllr_svm, glds_svm, gmm_tnorm, plp
from voxkin.systems.recipe import Recipe


def recipe(rate: int) -> Recipe:
    systems = (each.recipe(rate) for each in (gmm_tnorm, glds_svm, cmllr_svm))
    members = {name: member for system in systems for name, member in system.members.items()}
    # A single pair has no other folds to be normalised by, so a cohort stands in for them.
    common_scale = {"glds.norm": "fixed", "cmllr.norm": "fixed", "direction": "both"}
    return Recipe(members, paper=plp.PAPER).changed(common_scale)
