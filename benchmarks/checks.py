"""Checks the stages of a scan on the corpus, and writes the tables on photos in docs/method.md.

python -m benchmarks.checks [detection] [rotation] [crops] [crowds] [stability] [early_exit]
"""

import copy
import csv
import sys
import time
from collections import Counter
from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from scipy.stats import spearmanr

from benchmarks.measure import Rows, get_corpus_directory, write_rows
from benchmarks.recall import match_labelled_faces
from facetell import Scanner, ScanOptions, Verdict
from facetell.arrays import Rgb
from facetell.augmentation.degradations import compress_webp
from facetell.augmentation.transforms import resize_image
from facetell.datasets.manifest import FAKE, REAL, Sample, read_manifest, select_samples
from facetell.datasets.scoring import score_samples
from facetell.datasets.splits import sample_per_class
from facetell.decision.files import FileEvidence, decide_file_verdict
from facetell.faces.crop import crop_face
from facetell.faces.detection import create_face_detector, detect_faces
from facetell.faces.geometry import create_window, sample_window
from facetell.faces.tracking import PROBABLE_CONFIDENCE, track_faces
from facetell.inference.bundle import open_bundle
from facetell.inference.calibration import sigmoid
from facetell.inference.classifier import ForgeryClassifier
from facetell.media.frames import Frame
from facetell.media.image import read_image
from facetell.media.readers import open_video
from facetell.metrics.ranking import Ranking

CORPUS = get_corpus_directory()
SCANNER, DETECTOR = Scanner(), create_face_detector()


@cache
def read_split(split: str) -> list[Sample]:
    return select_samples(read_manifest(CORPUS / "faces.csv"), {"split": [split]})


def sample_validation_crops(label: int, count: int) -> list[Rgb]:
    return [sample.read_image() for sample in sample_per_class(read_split("val"), count) if sample.label == label]


def list_validation_photos() -> list[Path]:
    with (CORPUS / "photos.csv").open(encoding="utf-8") as file:
        return sorted({CORPUS / row["path"] for row in csv.DictReader(file) if row["split"] == "val"})


def format_fraction(outcomes: list[bool]) -> str:
    return f"{np.mean(outcomes):.1%} of {len(outcomes):,}"


def measure_detection() -> Rows:
    retinaface = create_face_detector(CORPUS / "weights" / "retinaface_mobilenet0.25.pth")
    for name, detector in (("MTCNN", DETECTOR), ("RetinaFace MobileNet-0.25", retinaface)):
        close_ups = [bool(detect_faces(detector, sample.read_image())) for sample in read_split("test")]
        yield [name, format_fraction(match_labelled_faces(detector, CORPUS)), format_fraction(close_ups)]


def measure_rotation() -> Rows:
    """The largest face of each validation news photo, with its surroundings, at several rolls."""
    size_px = (160, 160)
    photos = [read_image(path) for path in list_validation_photos()]
    faces = [max(detect_faces(DETECTOR, photo), key=lambda face: face.width) for photo in photos]
    for degrees in (0, 40, 90, 180):
        outcomes: Counter[str] = Counter()
        for photo, face in zip(photos, faces, strict=True):
            window = create_window(face.centre, size_px, -degrees, 2 * face.height / size_px[0])
            ((_, tracked_faces),) = track_faces([Frame(0, 0, sample_window(photo, window, size_px))], DETECTOR)
            errors = [
                abs((other.roll_degrees - degrees + 180) % 360 - 180)
                for other in (tracked.detection for tracked in tracked_faces)
                if other.confidence > PROBABLE_CONFIDENCE and np.abs(other.centre - size_px[0] / 2).max() < 25
            ]
            outcomes["missed" if not errors else "level" if min(errors) < 35 else "tilted"] += 1
        yield [f"{degrees}°", *(str(outcomes[name]) for name in ("level", "tilted", "missed"))]


def measure_crops() -> Rows:
    """Some of the corpus's crops were cut, by other code, from frames of its whole videos."""
    classifier = ForgeryClassifier.from_bundle(open_bundle())
    scales, shifts, scan_crops, corpus_crops = [], [], [], []
    for sample in read_manifest(CORPUS / "videos.csv"):
        method, compression, name = sample.path.parents[2].name, sample.path.parents[1].name, sample.path.stem
        keys = f"ffpp-{name[:3]}_{method.replace('youtube', 'original')}_{compression}", f"dfd-{compression}_{name}"
        crops_by_index = {int(s.path.stem[-3:]): s.read_image() for s in read_split("val") if s.video in keys}
        with open_video(sample.path) as video:
            for frame in video.decode_frames(crops_by_index):
                face = max(detect_faces(DETECTOR, frame.image), key=lambda face: face.width)
                scan_crops.append(crop_face(frame.image, face, SCANNER.card.crop))
                corpus_crops.append(crops_by_index[frame.index])
                pair = (resize_image(crops[-1], 224) for crops in (corpus_crops, scan_crops))
                greys = (cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in pair)
                _, transform = cv2.findTransformECC(*greys, np.eye(2, 3, dtype=np.float32), cv2.MOTION_AFFINE)
                scales.append(np.sqrt(np.linalg.det(transform[:, :2])))
                shifts.append(np.linalg.norm(transform @ [112, 112, 1] - 112) / 224)
    correlation = spearmanr(*(classifier.predict_logits(crops).logits for crops in (scan_crops, corpus_crops)))
    scale_range = f"{min(scales):.2f} to {max(scales):.2f}"
    yield ["Scale of the scan's crop to the training crop", f"median {np.median(scales):.3f}, {scale_range}"]
    yield ["Distance between their centres", f"median {np.median(shifts):.1%} of the side, at most {max(shifts):.1%}"]
    yield ["Rank correlation of their scores", f"{correlation.statistic:.2f} over {len(scan_crops)} frames"]


def _compose_photo(crop: Rgb, avatars: list[Rgb]) -> Rgb:
    photo = np.full((420, 800, 3), 24, np.uint8)
    photo[:288, 256:544] = cv2.copyMakeBorder(resize_image(crop, 224), *[32] * 4, cv2.BORDER_REPLICATE)
    for index, avatar in enumerate(avatars):
        photo[294:414, 10 + 130 * index : 130 + 130 * index] = avatar
    return photo


def measure_crowds() -> Rows:
    rng = np.random.default_rng(0)
    portraits = [resize_image(read_image(path), 120) for path in sorted((CORPUS / "portraits").glob("*.jpg"))]
    still_caught = []
    for crop in sample_validation_crops(FAKE, 50):
        if SCANNER.scan(_compose_photo(crop, [])).verdict is Verdict.LIKELY_FAKE:
            avatars = [portraits[index] for index in rng.choice(len(portraits), 6, replace=False)]
            faces = SCANNER.scan(_compose_photo(crop, avatars)).faces
            still_caught.append(any(face.verdict is Verdict.LIKELY_FAKE and face.box[1] < 288 for face in faces))
    yield ["Forged faces caught alone that are still caught beside six small real ones", format_fraction(still_caught)]

    options, calibration = ScanOptions(cropped=True), SCANNER.card.calibration
    outputs = (SCANNER.scan_source(crop, options, keep_scores=True) for crop in sample_validation_crops(REAL, 600))
    tracks = [replace(output.file_evidence.tracks[0], relative_size=1) for output in outputs]
    for count in (1, 4, 20):
        groups = ([tracks[index] for index in rng.choice(len(tracks), count, replace=False)] for _ in range(1000))
        verdicts = (decide_file_verdict(FileEvidence(group), calibration).verdict for group in groups)
        accused = [verdict is Verdict.LIKELY_FAKE for verdict in verdicts]
        yield [f"Random groups of {count}, from {len(tracks)} real crops, that are accused", format_fraction(accused)]

    accused = [SCANNER.scan(path).verdict is Verdict.LIKELY_FAKE for path in list_validation_photos()]
    yield ["Real news photos of groups that are accused", format_fraction(accused)]


def measure_stability() -> Rows:
    photos = [read_image(path) for path in list_validation_photos()[:50]]
    pairs = [[SCANNER.scan(copy).fake_probability for copy in (photo, compress_webp(photo, 90))] for photo in photos]
    changes = np.array([abs(before - after) for before, after in pairs if before is not None and after is not None])
    statistics = f"{np.median(changes):.2f}", f"{changes.max():.2f}", f"{(changes > 0.15).mean():.0%}"
    yield ["WebP 90", str(len(changes)), *statistics]


def measure_early_exit() -> Rows:
    bundle, samples = open_bundle(), sample_per_class(read_split("val"), 600)
    for name, band in (("With the early exit", bundle.card.early_exit), ("Without it", None)):
        classifier = ForgeryClassifier.from_bundle(replace(bundle, card=copy.replace(bundle.card, early_exit=band)))
        start_time = time.process_time()
        logits = score_samples(classifier, samples)
        milliseconds = 1000 * (time.process_time() - start_time) / len(samples)
        auc = Ranking(np.array([sample.label for sample in samples]), sigmoid(logits), logits).compute_metrics()["auc"]
        yield [name, f"{100 * auc:.2f}", f"{milliseconds:.0f} ms"]


CHECKS = {
    "early_exit": (measure_early_exit, ["1,200 validation crops", "AUC", "Time of one core per face"]),
    "detection": (measure_detection, ["Detector", "Faces of 48 px and more in news photos", "Tight close-ups"]),
    "rotation": (measure_rotation, ["Roll", "Found and levelled", "Found, but left tilted", "Missed"]),
    "crops": (measure_crops, ["Figure", "Measured"]),
    "crowds": (measure_crowds, ["Figure", "Measured"]),
    "stability": (
        measure_stability,
        ["Saved again as", "Photos judged", "Median change", "Largest change", "Changed by more than 0.15"],
    ),
}

if __name__ == "__main__":
    for check_name in sys.argv[1:] or CHECKS:
        measure_rows, header = CHECKS[check_name]
        write_rows("method.md", check_name, header, list(measure_rows()))
