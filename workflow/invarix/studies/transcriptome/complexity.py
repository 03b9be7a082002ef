"""The Vapnik-Chervonenkis dimensions of the five classes of linear classifiers."""


def vc_dimensions(features: int) -> dict[str, int]:
    """Theorem 2.14 of Lausser et al. For `monotone`, an upper bound."""
    return {
        "none": features + 1,
        "scale": features,
        "shift": features,
        "affine": features - 1,
        "monotone": max(1, features * (features - 1)).bit_length() - 1,
    }
