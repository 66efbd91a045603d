"""The Python API: loads the models, and connects a source to a scan and its record."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import fields, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from facetell.arrays import Rgb
from facetell.errors import ErrorCode, MediaError
from facetell.faces.detection import create_face_detector
from facetell.files import compute_sha256
from facetell.inference.bundle import open_bundle
from facetell.inference.classifier import ForgeryClassifier
from facetell.media.image import convert_to_rgb
from facetell.media.limits import MAX_PHOTO_PIXELS, check_pixels
from facetell.media.readers import open_media
from facetell.media.sources import Encoded, MediaSource, open_binary, resolve_source
from facetell.parallel import get_core_count, run_in_thread
from facetell.pipeline.collection import ProgressReporter, ScanContext
from facetell.pipeline.file_scan import FileScan
from facetell.pipeline.options import EvidenceLevel, ScanOptions
from facetell.pipeline.results import MeasuredRates, ModelSummary, ScanOutput, ScanResult
from facetell.pipeline.scoring import FaceScorer
from facetell.provenance.credentials import CredentialReader
from facetell.provenance.metadata import find_generator_tags, find_video_generator_tags
from facetell.version import VERSION

type Source = MediaSource | Rgb | Image.Image

HASH_CHUNK_BYTES = 4 * 2**20


def _convert_to_pixels(source: Rgb | Image.Image) -> Rgb:
    if isinstance(source, np.ndarray):
        if source.dtype != np.uint8 or not source.size or not (source.ndim == 2 or source.shape[2:] in ((3,), (4,))):
            raise MediaError(f"an array must be uint8 RGB, height x width x 3, not {source.dtype} {source.shape}")
        source = Image.fromarray(source)
    check_pixels(*source.size, MAX_PHOTO_PIXELS)
    return convert_to_rgb(ImageOps.exif_transpose(source))


def _hash_source(encoded: Encoded, progress: ProgressReporter) -> dict[str, Any]:
    """Return the result's `sha256` and `size_bytes`."""
    digest = hashlib.sha256()
    with open_binary(encoded) as file:
        while chunk := file.read(HASH_CHUNK_BYTES):
            digest.update(chunk)
            progress.report_progress()
        return {"sha256": digest.hexdigest(), "size_bytes": file.tell()}


class Scanner:
    """Keeps the models loaded. One scanner can serve several threads.

    `model` is a bundle's directory or `hf:owner/name`. `retinaface` is a weights file that replaces MTCNN.
    `trust_list` is a PEM file of the authorities whose Content Credentials are trusted. `threads` defaults to the
    number of cores.
    """

    def __init__(
        self,
        model: str | Path | None = None,
        *,
        retinaface: str | Path | None = None,
        trust_list: str | Path | None = None,
        threads: int | None = None,
    ) -> None:
        bundle = open_bundle(model)
        self.card = bundle.card
        self._classifier = run_in_thread(lambda: ForgeryClassifier.from_bundle(bundle))
        self._detector = create_face_detector(Path(retinaface) if retinaface else None)
        self._credential_reader = CredentialReader(Path(trust_list) if trust_list else None)
        self._thread_count = threads or get_core_count()
        self.model_summary = self._summarize_model(Path(retinaface) if retinaface else None)
        # The shipped network loads while the first faces are detected. Another one may be refused, which shows here.
        if model is not None:
            self._classifier.result()

    def scan(self, source: Source, options: ScanOptions | None = None, **overrides: Any) -> ScanResult:
        """Scan a path, bytes, a binary file object, an RGB array or a PIL image.

        `overrides` replace fields of `options`. Invalid media gives an `error` result, not an exception.
        """
        return self.scan_source(source, replace(options or ScanOptions(), **overrides)).result

    def scan_source(
        self,
        source: Source,
        options: ScanOptions,
        *,
        evidence: EvidenceLevel = EvidenceLevel.NONE,
        keep_scores: bool = False,
        progress: Callable[[float], object] | None = None,
    ) -> ScanOutput:
        """Scan `source`, and also return the images for `evidence` and, with `keep_scores`, its `file_evidence`.

        `progress` receives a fraction from 0 to 1, possibly on another thread. An exception that it raises cancels
        the scan and propagates.
        """
        scorer = FaceScorer(
            self.card, self._classifier, options.cropped, keep_scores, evidence is not EvidenceLevel.NONE
        )
        context = ScanContext(self._detector, scorer, options, self._thread_count, ProgressReporter(progress))
        path = os.fspath(source) if isinstance(source, str | os.PathLike) else ""
        file_record: dict[str, Any] = {}
        try:
            if isinstance(source, np.ndarray | Image.Image):
                image = _convert_to_pixels(source)
                file_scan = FileScan(context, lambda: [image], None, evidence)
                file_scan.examine_parts()
                output = file_scan.create_output(None, is_declared_generated=False)
            else:
                encoded = resolve_source(source)
                file_record = _hash_source(encoded, context.progress)
                output = self._scan_file(encoded, context, evidence)
        except MediaError as error:
            output = ScanOutput.from_error(path, str(error), error.code)
        except OSError as error:
            output = ScanOutput.from_error(path, str(error), ErrorCode.IO_ERROR)
        summary = self.model_summary
        result = replace(
            output.result,
            path=path,
            model=summary.identity,
            face_detector=summary.face_detector,
            trust_list_sha256=summary.trust_list_sha256,
            version=VERSION,
            options=options,
            **file_record,
        )
        return replace(output, result=result)

    def _scan_file(self, encoded: Encoded, context: ScanContext, evidence: EvidenceLevel) -> ScanOutput:
        with open_media(encoded, self._thread_count, context.progress.report_progress) as media:
            image_tags = find_generator_tags(media.image) if media.image else ()
            generator_tags = image_tags + find_video_generator_tags(media.video_tags)
            provenance = self._credential_reader.read_provenance(encoded)
            file_scan = FileScan(context, media.decode_images, media.video, evidence)
            file_scan.examine_parts()
            notes = media.notes
            output = file_scan.create_output(media.partial_reason, provenance.is_verified_ai_generated)
        result = output.result
        result = replace(result, metadata_claims=generator_tags, provenance=provenance, notes=result.notes + notes)
        return replace(output, result=result)

    def _summarize_model(self, retinaface: Path | None) -> ModelSummary:
        card, photo, video = self.card, self.card.calibration.photo, self.card.calibration.video
        rates = card.error_rates[card.rate_basis]
        return ModelSummary(
            identity=card.identity,
            terms=card.terms,
            error_rates=card.error_summary,
            real_below=photo.real_below,
            fake_above=photo.fake_above,
            video_real_below=video.real_below,
            video_fake_above=video.fake_above,
            measured_rates=MeasuredRates(*(getattr(rates, field.name) for field in fields(MeasuredRates))),
            measured_split=card.rate_basis,
            face_detector=f"retinaface@{compute_sha256(retinaface)[:12]}" if retinaface else "mtcnn",
            trust_list_sha256=self._credential_reader.trust_list_sha256,
        )


@lru_cache(maxsize=1)
def _get_shipped_scanner() -> Scanner:
    return Scanner()


def scan(
    source: Source, options: ScanOptions | None = None, *, model: str | Path | None = None, **overrides: Any
) -> ScanResult:
    """Scan one source; see `Scanner.scan`. The shipped model stays loaded between calls."""
    scanner = _get_shipped_scanner() if model is None else Scanner(model)
    return scanner.scan(source, options, **overrides)
