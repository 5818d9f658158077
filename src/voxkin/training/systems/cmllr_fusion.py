"""The CMLLR-SVM paper's all-combination system: three subsystems, each in both directions."""

from voxkin.frontend.inputs import InputKind
from voxkin.training.recipe import Recipe
from voxkin.training.systems import cmllr_svm, glds_svm, gmm_tnorm


def recipe(kind: InputKind) -> Recipe:
    """The three systems, with their scores on one scale."""
    systems = [each.recipe(kind) for each in (gmm_tnorm, glds_svm, cmllr_svm)]
    paper = {name: value for system in systems for name, value in system.paper.items()}
    subsystems = {
        name: subsystem for system in systems for name, subsystem in system.subsystems.items()
    }
    # A single pair has no other folds to be normalised by, so a cohort stands in for them.
    common_scale = {"glds.norm": "fixed", "cmllr.norm": "fixed", "direction": "both"}
    return Recipe(subsystems, paper=paper).changed(common_scale)
