//! libpq's TLS parameters. The driver only knows whether to ask for TLS, and checks nothing.

use std::path::{Path, PathBuf};
use std::{env, fs};

use native_tls::{Certificate, Identity, Protocol, TlsConnector};
use openssl::pkey::PKey;
use tokio_postgres::config::SslMode;

use crate::Error;
use crate::keywords::{Keywords, Setting};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Mode {
    Disable,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

const MODES: [(&str, Mode); 6] = [
    ("disable", Mode::Disable),
    ("allow", Mode::Prefer),
    ("prefer", Mode::Prefer),
    ("require", Mode::Require),
    ("verify-ca", Mode::VerifyCa),
    ("verify-full", Mode::VerifyFull),
];

const PROTOCOLS: [(&str, Protocol); 4] = [
    ("TLSv1", Protocol::Tlsv10),
    ("TLSv1.1", Protocol::Tlsv11),
    ("TLSv1.2", Protocol::Tlsv12),
    ("TLSv1.3", Protocol::Tlsv13),
];

pub(crate) fn configure(keywords: &Keywords) -> Result<(SslMode, TlsConnector), Error> {
    let (mode, roots) = mode_and_roots(keywords)?;
    let mut builder = TlsConnector::builder();
    builder.danger_accept_invalid_certs(mode != Mode::VerifyFull && roots.is_none());
    builder.danger_accept_invalid_hostnames(mode != Mode::VerifyFull);
    if let Some(file) = roots {
        let roots = Certificate::stack_from_pem(&read(&file)?).unwrap_or_default();
        if roots.is_empty() {
            return Err(unusable(format!("{} holds no PEM certificate", file.display())));
        }
        builder.disable_built_in_roots(true);
        for root in roots {
            builder.add_root_certificate(root);
        }
    }
    match (keywords.get("sslcert"), keywords.get("sslkey")) {
        (Some(certificate), Some(key)) => {
            builder.identity(identity(certificate, key, keywords.get("sslpassword"))?);
        }
        (None, None) => {}
        (Some(alone), None) | (None, Some(alone)) => {
            return Err(alone.refuse("is set alone, but sslcert and sslkey go together"));
        }
    }
    if let Some(oldest) = keywords.choice("ssl_min_protocol_version", &PROTOCOLS)? {
        builder.min_protocol_version(Some(oldest));
    }
    builder.max_protocol_version(keywords.choice("ssl_max_protocol_version", &PROTOCOLS)?);
    builder.use_sni(keywords.choice("sslsni", &[("0", false), ("1", true)])?.unwrap_or(true));
    postgres_native_tls::set_postgresql_alpn(&mut builder);
    let asked = match mode {
        Mode::Disable => SslMode::Disable,
        Mode::Prefer => SslMode::Prefer,
        Mode::Require | Mode::VerifyCa | Mode::VerifyFull => SslMode::Require,
    };
    Ok((asked, builder.build().map_err(|error| unusable(error.to_string()))?))
}

/// The TLS mode, and the file of the only certificate authorities to trust, if there is one.
fn mode_and_roots(keywords: &Keywords) -> Result<(Mode, Option<PathBuf>), Error> {
    let mode = keywords.choice("sslmode", &MODES)?;
    let roots = match keywords.get("sslrootcert") {
        // Anyone can get a certificate from the system's authorities, so its name must be checked.
        Some(roots) if roots.bytes == b"system" => {
            return match mode {
                None | Some(Mode::VerifyFull) => Ok((Mode::VerifyFull, None)),
                Some(_) => Err(roots.refuse("is system, which needs sslmode=verify-full")),
            };
        }
        Some(roots) => Some(PathBuf::from(roots.text())),
        None => env::home_dir()
            .map(|home| home.join(".postgresql/root.crt"))
            .filter(|file| file.exists()),
    };
    let mode = mode.unwrap_or(Mode::Prefer);
    if mode == Mode::VerifyCa && roots.is_none() {
        return Err(unusable("sslmode=verify-ca needs sslrootcert=FILE".into()));
    }
    Ok((mode, roots.filter(|_| mode >= Mode::Require)))
}

/// The TLS library takes a key only as plain PKCS #8, so any other form is converted.
fn identity(
    certificate: &Setting,
    key: &Setting,
    password: Option<&Setting>,
) -> Result<Identity, Error> {
    let stored = read(key.text().as_ref())?;
    // Without this, OpenSSL would ask for the password on the terminal.
    let give_password = |buffer: &mut [u8]| {
        let password = password.map_or(&[][..], |password| &password.bytes);
        let length = password.len().min(buffer.len());
        buffer[..length].copy_from_slice(&password[..length]);
        Ok(length)
    };
    let pkcs8 = PKey::private_key_from_pem_callback(&stored, give_password)
        .or_else(|_| PKey::private_key_from_der(&stored))
        .and_then(|key| key.private_key_to_pem_pkcs8())
        .map_err(|_| key.refuse("names no private key, or one that needs another sslpassword"))?;
    Identity::from_pkcs8(&read(certificate.text().as_ref())?, &pkcs8)
        .map_err(|_| certificate.refuse("names no PEM certificate"))
}

fn read(file: &Path) -> Result<Vec<u8>, Error> {
    fs::read(file).map_err(|error| unusable(format!("{}: {error}", file.display())))
}

fn unusable(why: String) -> Error {
    Error::Unusable(format!("TLS to PostgreSQL cannot be set up: {why}"))
}
