"""`auto` as a scikit-learn estimator."""

from sklearn.utils import Tags

from invarix.models.auto import AutoLearner
from invarix.models.classifier import Classifier


class AutoClassifier(AutoLearner, Classifier):
    """The recommended model. `max_genes` bounds its signature."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # two features give it a single comparison
        return tags
