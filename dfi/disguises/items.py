"""The things that people wear. Lengths are in eye spans, in the frame of `points.HEAD`."""

import numpy as np

from dfi.disguises import materials
from dfi.disguises.canvas import Canvas, hull, rounded
from dfi.keypoints.points import Array

_CIRCLE = np.linspace(0, 2 * np.pi, 25)
# How much red, green and blue a lens passes: grey, brown, amber, rose, violet, blue, green.
_TINTS = np.array(
    [
        [1, 1, 1],
        [1.2, 0.9, 0.7],
        [1.4, 1, 0.4],
        [1.4, 0.7, 0.8],
        [1.1, 0.75, 1.3],
        [0.7, 1, 1.6],
        [0.8, 1.1, 1],
    ]
)


def _wear_cloth(canvas: Canvas, opacity: Array, folds: float) -> None:
    """Paint cloth, darker towards its edge, with a little shadow on the skin."""
    rng = canvas.rng
    soft = canvas.blur(opacity, rng.uniform(0.03, 0.1))
    canvas.shade(soft, rng.uniform(0, 0.5))
    rim = 1 - rng.uniform(0, 0.6) * (1 - soft)
    canvas.paint(opacity, materials.cloth(canvas, folds=folds) * rim[..., None])


def _over_the_nose(canvas: Canvas, top: float, start: int, slack: float) -> Array:
    """Outline the chin from the jaw's point `start`, and the nose up to the height `top`."""
    rng = canvas.rng
    jaw = canvas.jaw[start : 17 - start]
    jaw = jaw + slack * (jaw - canvas.points.mean(axis=0))
    cheek = top + rng.uniform(0.03, 0.2)
    edge = [[x, cheek, 0.0] for x in (0.45, -0.45)]
    edge[1:1] = [[x, top, 0.2] for x in (0.12, -0.12)]
    return np.vstack([jaw, canvas.project(edge + rng.normal(0, 0.02, (4, 3)))])


def mask(canvas: Canvas) -> None:
    """Draw a face mask with its straps."""
    rng = canvas.rng
    top = rng.uniform(0.04, 0.3) if rng.random() < 0.92 else rng.uniform(0.5, 0.6)
    start = int(rng.integers(1, 4))
    outline = _over_the_nose(canvas, top, start, rng.uniform(-0.03, 0.1))
    # The cloth stands off the face, which shows on a turned head.
    reach = rng.uniform(0.35, 0.55)
    bulge = canvas.project([[0, top, 0.2], [0, max(top, 0.5), reach], [0, 1.1, 0.7 * reach]])
    straps = [
        np.array([outline[corner], canvas.project([side * 0.84, height, -0.85])])
        for side, corners in ((-1, (0, 2)), (1, (-5, -7)))
        for corner, height in zip(corners, (0.0, 0.45), strict=True)
        if canvas.facing(side) > -0.2
    ]
    canvas.paint(canvas.stroke(straps, rng.uniform(0.01, 0.035)), materials.colour(rng))
    _wear_cloth(canvas, canvas.fill(rounded(outline, 1), rounded(hull(bulge), 1)), folds=0.12)


def scarf(canvas: Canvas) -> None:
    """Draw a scarf over the mouth, and often over the nose."""
    rng = canvas.rng
    top = rng.uniform(0.12, 0.62)
    outline = _over_the_nose(canvas, top, 1 if top < 0.35 else 3, rng.uniform(0.05, 0.22))
    low, wide = rng.uniform(1.6, 2.4), rng.uniform(0.6, 1.15)
    drape = canvas.project([[-wide, low - 0.3, -0.5], [0, low, 0], [wide, low - 0.3, -0.5]])
    body = hull(np.vstack([outline[1:-5], drape]))
    _wear_cloth(canvas, canvas.fill(rounded(outline, 1), rounded(body)), folds=0.25)


def beard(canvas: Canvas) -> None:
    """Draw a full beard, which may leave the lips free."""
    rng = canvas.rng
    start = int(rng.integers(1, 5))
    jaw = canvas.jaw[start : 17 - start]
    hang = np.sin(np.linspace(0, np.pi, len(jaw)))[:, None] ** 2 * rng.uniform(0.05, 0.8)
    jaw = jaw + 0.06 * (jaw - canvas.points.mean(axis=0)) + hang * canvas.offset([0, 1, 0.1])
    cheek, lip = rng.uniform(0.5, 0.72), rng.uniform(0.5, 0.58)
    edge = [[0.45, cheek, -0.1], [0.17, lip, 0.15], [-0.17, lip, 0.15], [-0.45, cheek, -0.1]]
    opacity = canvas.fill(rounded(np.vstack([jaw, canvas.project(edge)])))
    if rng.random() < 0.55:
        left, middle, right = canvas.points[11:]
        gap = canvas.offset([0, rng.uniform(0.05, 0.13), 0])
        mouth = middle + np.outer(np.cos(_CIRCLE), (right - left) * rng.uniform(0.3, 0.6))
        opacity *= 1 - canvas.fill(mouth + np.outer(np.sin(_CIRCLE), gap))
    soft = canvas.blur(opacity, 0.03)
    ragged = soft + 1.2 * soft * (1 - soft) * canvas.noise(0.015, 0.06)
    canvas.paint(ragged.clip(0, 1), materials.hair(canvas))


def _glasses(canvas: Canvas, size: float = 1) -> tuple[list[Array], list[Array]]:
    """Draw the outlines of two lenses, and the lines of the bridge and the arms."""
    rng = canvas.rng
    wide, tall = rng.uniform(0.26, 0.36), rng.uniform(0.16, 0.3)
    squareness, droop = rng.uniform(0.5, 1), rng.uniform(0, 0.25)
    middle = np.array([rng.normal(0, 0.015), rng.uniform(-0.03, 0.09), rng.uniform(0.1, 0.2)])
    apart = wide + rng.uniform(0.03, 0.08)
    cos, sin = (np.sign(v) * np.abs(v) ** squareness for v in (np.cos(_CIRCLE), np.sin(_CIRCLE)))
    x = apart + size * wide * cos
    y = size * tall * sin * (1 + droop * cos * (sin > 0))
    lens = np.column_stack([x, y, -rng.uniform(0.1, 0.5) * x**2])
    lenses = [canvas.project(lens * [side, 1, 1] + middle) for side in (-1, 1)]
    bars = [np.array([lenses[0][14], lenses[1][14]])]
    for side, outline in zip((-1, 1), lenses, strict=True):
        if canvas.facing(side) > -0.15:
            bars.append(np.array([outline[22], canvas.project([side * 0.82, 0.0, -0.8])]))
    return lenses, bars


def _rim_colour(rng: np.random.Generator) -> Array:
    return materials.colour(rng) * (0.15 if rng.random() < 0.6 else 1)


def sunglasses(canvas: Canvas) -> None:
    """Draw sunglasses whose lenses hide the eyes."""
    rng = canvas.rng
    lenses, bars = _glasses(canvas)
    glass = canvas.fill(*lenses)
    canvas.shade(canvas.blur(glass, 0.05), rng.uniform(0, 0.4))
    tint = materials.colour(rng) * (0.8 if rng.random() < 0.15 else 0.15)
    glint = (canvas.noise(rng.uniform(0.08, 0.4)) - rng.uniform(0.3, 2)).clip(0, 1)
    glint *= rng.uniform(0, 150)
    canvas.paint(glass * min(1, rng.uniform(0.75, 1.2)), tint + glint[..., None])
    rim = _rim_colour(rng)
    canvas.paint(canvas.stroke([*lenses, *bars], rng.uniform(0.015, 0.07)), rim)


def tinted_glasses(canvas: Canvas) -> None:
    """Draw sunglasses through which the eyes show, darker at the top as many are."""
    rng = canvas.rng
    lenses, bars = _glasses(canvas, size=rng.uniform(0.75, 1))
    glass = canvas.fill(*lenses)
    hue = _TINTS[rng.integers(len(_TINTS))] * np.exp(rng.normal(0, 0.12, 3))
    gradient = np.exp(rng.uniform(0, 2.5) * (canvas.ramp(0) + 0.4).clip(-0.4, 0.4))
    passed = (rng.uniform(0.15, 0.55) * gradient[..., None] * hue).clip(0, 1)
    canvas.tint(glass, passed)
    _reflect(canvas, glass, rng.uniform(0, 0.4))
    canvas.paint(canvas.stroke([*lenses, *bars], rng.uniform(0.008, 0.06)), _rim_colour(rng))


def spectacles(canvas: Canvas) -> None:
    """Draw clear glasses, so that a network learns that a frame alone hides nothing."""
    rng = canvas.rng
    lenses, bars = _glasses(canvas, size=rng.uniform(0.75, 1))
    _reflect(canvas, canvas.fill(*lenses), rng.uniform(0, 0.2))
    canvas.paint(canvas.stroke([*lenses, *bars], rng.uniform(0.008, 0.06)), _rim_colour(rng))


def _reflect(canvas: Canvas, glass: Array, strength: float) -> None:
    patches = (0.4 + 0.5 * canvas.noise(canvas.rng.uniform(0.08, 0.4))).clip(0, 1)
    canvas.paint(glass * patches * strength, materials.colour(canvas.rng))


def cap(canvas: Canvas) -> None:
    """Draw a hat, most often with a peak that shades the eyes."""
    rng = canvas.rng
    band, height = rng.uniform(-0.55, -0.2), rng.uniform(0.8, 1.15)
    radius = rng.uniform(0.82, 0.95)
    cos, sin = np.cos(_CIRCLE), np.sin(_CIRCLE)
    crown = [
        np.column_stack([r * radius * cos, np.full_like(cos, band - up * height), r * sin - 0.75])
        for r, up in ((1, 0.1), (0.95, 0.45), (0.7, 0.82), (0.3, 1))
    ]
    # The band runs down from the forehead to the ears; its far half is behind the head.
    cos, sin = cos[:13], sin[:13]
    front = np.column_stack([radius * cos, band + 0.15 * cos**2, 0.95 * sin - 0.75])
    dome = canvas.fill(hull(canvas.project(np.vstack([*crown, front]))))
    face = np.vstack([front, [[-radius, 1.5, -0.75], [radius, 1.5, -0.75]]])
    opacity = dome * (1 - canvas.fill(canvas.project(face)))
    if rng.random() < 0.65:
        peak = front + np.outer(sin, [0, rng.uniform(-0.1, 0.14), rng.uniform(0.3, 0.7)])
        peak[:, 0] *= rng.uniform(0.95, 1.15)
        opacity = np.maximum(opacity, canvas.fill(canvas.project(np.vstack([front, peak[::-1]]))))
        below = front + np.array([0, rng.uniform(0.2, 0.6), 0])
        shadow = canvas.fill(canvas.project(np.vstack([front, below[::-1]])))
        canvas.shade(canvas.blur(shadow, 0.08), rng.uniform(0.1, 0.65))
    _wear_cloth(canvas, opacity, folds=0.06)


def passing_object(canvas: Canvas) -> None:
    """Draw anything else before a face: a hand, a cup, a lock of hair."""
    rng = canvas.rng
    middle = rng.normal([0, 0.4, 0.3], [0.5, 0.5, 0])
    corners = middle + rng.normal(0, 1, (7, 3)) * [*rng.uniform(0.1, 0.45, 2), 0]
    opacity = canvas.fill(rounded(hull(canvas.project(corners))))
    kind = rng.random()
    if kind < 0.35:
        x, y = np.clip(canvas.project([0, 0.2, 0.2]), 0, np.array(canvas.shape[::-1]) - 1)
        skin = canvas.pixels[int(y), int(x)] / canvas.light
        canvas.paint(opacity, skin * (0.9 + 0.12 * canvas.noise(0.1, 0.5))[..., None])
    elif kind < 0.55:
        canvas.paint(canvas.blur(opacity, 0.02), materials.hair(canvas))
    else:
        _wear_cloth(canvas, opacity, folds=0.1)
