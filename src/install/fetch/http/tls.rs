//! Which certificate authorities a download trusts.

use ureq::tls::{Certificate, RootCerts, TlsConfig};

use crate::error::{Error, Result};

/// The variables that replace the system's authorities, as they do for OpenSSL.
const VARIABLES: [&str; 2] = ["SSL_CERT_FILE", "SSL_CERT_DIR"];

pub(super) fn config() -> Result<TlsConfig> {
    #[expect(deprecated, reason = "the other provider takes minutes of C to build")]
    let provider = rustls::crypto::ring::default_provider();
    Ok(TlsConfig::builder()
        .unversioned_rustls_crypto_provider(provider.into())
        .root_certs(authorities()?)
        .build())
}

fn authorities() -> Result<RootCerts> {
    // A system's store often holds a few files that do not load, which must not void the rest.
    let found = rustls_native_certs::load_native_certs().certs;
    if !found.is_empty() {
        let certificates = found
            .iter()
            .map(|der| Certificate::from_der(der).to_owned());
        return Ok(certificates.into());
    }
    for name in VARIABLES {
        if let Some(path) = std::env::var_os(name)
            && !path.is_empty()
        {
            return Err(Error::invalid(format!(
                "`{name}={}` names no certificate",
                path.display()
            ))
            .hint("check the path, and that the format is PEM"));
        }
    }
    // Small container images have no store at all, so Mozilla's list is built in.
    Ok(RootCerts::WebPki)
}
