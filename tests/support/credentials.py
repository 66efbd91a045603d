"""Signs test media with C2PA Content Credentials from a throw-away certificate authority."""

import io
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import c2pa
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

SOURCE_TYPE_PREFIX = "http://cv.iptc.org/newscodes/digitalsourcetype/"


@dataclass(frozen=True)
class Identity:
    private_key: ec.EllipticCurvePrivateKey
    certificate: x509.Certificate

    @property
    def certificate_pem(self):
        return self.certificate.public_bytes(serialization.Encoding.PEM).decode()


def create_identity(organization, issuer=None, lifetime=timedelta(days=1)):
    """Return a signer certified by `issuer` for `lifetime` from now, or a root authority if `issuer` is None."""
    private_key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name(
        [x509.NameAttribute(oid, organization) for oid in (NameOID.COMMON_NAME, NameOID.ORGANIZATION_NAME)]
    )
    is_authority, issuer_key = issuer is None, issuer.private_key if issuer else private_key
    key_usage = x509.KeyUsage(
        digital_signature=not is_authority,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        key_cert_sign=is_authority,
        crl_sign=False,
        encipher_only=False,
        decipher_only=False,
    )
    builder = (
        x509.CertificateBuilder()
        .subject_name(name)
        .issuer_name(issuer.certificate.subject if issuer else name)
        .public_key(private_key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - timedelta(days=30))
        .not_valid_after(now + lifetime)
        .add_extension(x509.BasicConstraints(ca=is_authority, path_length=None), critical=True)
        .add_extension(key_usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(private_key.public_key()), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer_key.public_key()), critical=False)
    )
    if issuer:
        builder = builder.add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.EMAIL_PROTECTION]), critical=False)
    return Identity(private_key, builder.sign(issuer_key, hashes.SHA256()))


def sign_media(
    data,
    media_type="image/jpeg",
    *,
    signer=None,
    source_type="trainedAlgorithmicMedia",
    software="Example Generator",
    assertions=(),
    actions=(),
    remote_url=None,
):
    """Return the bytes `data` with a manifest that declares the IPTC `source_type`.

    With `source_type=None` the manifest records an edit, and the credentials in `data` become its ingredient.
    With `remote_url` the result only refers to its manifest. `signer` defaults to a new, untrusted one.
    """
    signer = signer or create_identity("Example Signer", create_identity("Example Authority"))
    settings = {
        "verify": {"verify_after_sign": False, "remote_manifest_fetch": False, "ocsp_fetch": False},
        "builder": {"thumbnail": {"enabled": False}},
    }
    manifest = {"claim_generator_info": [{"name": software}], "assertions": list(assertions)}
    output = io.BytesIO()
    with (
        c2pa.Context.from_dict(settings) as context,
        c2pa.Builder(manifest, context=context) as builder,
        c2pa.Signer.from_callback(
            lambda message: signer.private_key.sign(message, ec.ECDSA(hashes.SHA256())),
            c2pa.C2paSigningAlg.ES256,
            signer.certificate_pem,
        ) as callback_signer,
    ):
        if source_type:
            builder.add_action({"action": "c2pa.created", "digitalSourceType": SOURCE_TYPE_PREFIX + source_type})
        else:
            builder.set_intent(c2pa.C2paBuilderIntent.EDIT)
        for action in actions:
            builder.add_action(action)
        if remote_url:
            builder.set_remote_url(remote_url)
            builder.set_no_embed()
        builder.sign(callback_signer, media_type, io.BytesIO(data), output)
    return output.getvalue()
