//! What to do when either end of a TLS connection refuses the other's certificate.

/// Parts of rustls's messages, and the advice for each. The first that matches is given.
const ADVICE: &[(&[&str], &str)] = &[
    (
        &["peer certificate: UnknownIssuer", "peer certificate: BadSignature"],
        "set `ca_file` (`certificate-authority` in a kubeconfig) to the issuer's certificate as PEM, or to \
         the server's own if it is self-signed (`keytool -exportcert -rfc`)",
    ),
    (
        &["CaUsedAsEndEntity"],
        "the server's certificate is marked as a CA, so trusting it does not help: reissue it with `CA:FALSE`, \
         or issue a server certificate from it",
    ),
    (
        &["is not valid for any names"],
        "the common name is not read: reissue the certificate with a subjectAltName (`keytool -ext san=dns:HOST`)",
    ),
    (
        &["is only valid for", "NotValidForName"],
        "put one of the certificate's names in the URL, or reissue it with this one as a subjectAltName",
    ),
    (
        &["UnsupportedCertVersion", "UnsupportedSignatureAlgorithm"],
        "reissue the certificate as version 3, signed with SHA-256 or better (RSA of 2048 bits or more)",
    ),
    (
        &["certificate expired", "certificate not valid yet", "peer certificate: Expired", "NotValidYet"],
        "renew the server's certificate, or correct this machine's clock",
    ),
    (&["invalid peer certificate"], "inspect it with `openssl s_client -connect HOST:PORT`, and reissue it"),
    (
        &[
            "alert: CertificateRequired",
            "alert: BadCertificate",
            "alert: UnknownCA",
            "alert: CertificateExpired",
        ],
        "the server wants a valid client certificate from an issuer that it trusts: set `cert_file` and \
         `key_file` (`client-certificate` and `client-key` in a kubeconfig)",
    ),
];

/// None unless `cause` is about a certificate.
pub(super) fn advice(cause: &str) -> Option<&'static str> {
    ADVICE.iter().find(|(texts, _)| texts.iter().any(|text| cause.contains(text))).map(|entry| entry.1)
}
