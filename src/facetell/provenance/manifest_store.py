"""Interprets the JSON report that the C2PA library gives for a manifest store."""

from collections.abc import Iterator
from typing import Any

from facetell.provenance.results import Provenance, ProvenanceState
from facetell.provenance.source_types import is_generative_source_type

type JsonObject = dict[str, Any]

MAX_TEXT_LENGTH = 300
UNTRUSTED_CODE, EXPIRED_CODE = "signingCredential.untrusted", "signingCredential.expired"


def truncate_text(value: object) -> str | None:
    """Return `value` cut to MAX_TEXT_LENGTH characters, or None unless it is a non-empty string."""
    if not value or not isinstance(value, str):
        return None
    return value if len(value) <= MAX_TEXT_LENGTH else value[: MAX_TEXT_LENGTH - 3] + "..."


def _iterate_linked_manifests(store: JsonObject) -> Iterator[JsonObject]:
    """Yield the active manifest, then its ingredients' manifests. No signature covers an unlinked manifest."""
    unvisited, labels = dict(store["manifests"]), [store["active_manifest"]]
    while labels:
        if manifest := unvisited.pop(labels.pop(), None):
            yield manifest
            labels += [ingredient.get("active_manifest") for ingredient in manifest.get("ingredients", ())]


def _find_generative_declaration(manifest: JsonObject) -> JsonObject | None:
    """Return the action, action template, ingredient or metadata assertion that has a generative source type."""
    pending: list[object] = [manifest]
    while pending:
        match pending.pop():
            case list(items):
                pending += items
            case dict(fields):
                for key, value in fields.items():
                    is_source_type = key.lower().replace("_", "").endswith("digitalsourcetype")
                    if is_source_type and isinstance(value, str) and is_generative_source_type(value):
                        return fields
                pending += fields.values()
    return None


def _get_software_name(manifest: JsonObject, action: JsonObject) -> str | None:
    """Return the software agent of `action`, or else the claim generator of `manifest`."""
    agents = [action.get("softwareAgent"), *manifest.get("claim_generator_info", ()), manifest.get("claim_generator")]
    names = (truncate_text(agent.get("name") if isinstance(agent, dict) else agent) for agent in agents)
    return next(filter(None, names), None)


def _get_failure_codes(store: JsonObject) -> set[str]:
    """Return the failures of the active manifest, and those of ingredients that changed after being embedded."""
    results = store["validation_results"]
    ingredient_codes = (
        failure["code"]
        for delta in results.get("ingredientDeltas", ())
        for failure in delta["validationDeltas"]["failure"]
    )
    return {failure["code"] for failure in results["activeManifest"]["failure"]} | {
        code for code in ingredient_codes if code not in (UNTRUSTED_CODE, EXPIRED_CODE)
    }


def _classify_failures(failure_codes: set[str], is_signer_trusted: bool) -> ProvenanceState:
    """The library's own state is `Invalid` both for an altered file and for an expired certificate."""
    if any(code.endswith(".mismatch") for code in failure_codes):
        return ProvenanceState.HASH_MISMATCH
    if any(not code.startswith("signingCredential.") for code in failure_codes):
        return ProvenanceState.UNREADABLE
    if EXPIRED_CODE in failure_codes and failure_codes <= {EXPIRED_CODE, UNTRUSTED_CODE}:
        return ProvenanceState.EXPIRED
    return ProvenanceState.TRUSTED if is_signer_trusted and not failure_codes else ProvenanceState.UNTRUSTED


def summarize_manifest_store(store: JsonObject) -> Provenance:
    if store.get("active_manifest") not in store.get("manifests", ()):
        return Provenance(ProvenanceState.UNREADABLE, detail="the manifest store has no active manifest")
    manifests = list(_iterate_linked_manifests(store))
    declaring_manifest, declaration = next(
        ((manifest, fields) for manifest in manifests if (fields := _find_generative_declaration(manifest))),
        (manifests[0], {}),
    )
    failure_codes = _get_failure_codes(store)
    success_codes = {success["code"] for success in store["validation_results"]["activeManifest"]["success"]}
    signature = manifests[0].get("signature_info", {})
    return Provenance(
        state=_classify_failures(failure_codes, "signingCredential.trusted" in success_codes),
        is_ai_generated=bool(declaration),
        signer=truncate_text(signature.get("issuer") or signature.get("common_name")),
        generator=_get_software_name(declaring_manifest, declaration),
        signed_at=truncate_text(signature.get("time")),
        detail=truncate_text(", ".join(sorted(failure_codes - {UNTRUSTED_CODE, EXPIRED_CODE}))),
    )
