//! Connection URLs as libpq reads them. The driver knows all of that but the checking of
//! certificates, so those parameters are taken out here.

use std::error::Error as _;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::{env, fs};

use native_tls::{Certificate, Identity, TlsConnector};
use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::SslMode;

use crate::Error;

#[derive(Default)]
struct Tls {
    mode: Option<String>,
    roots: Option<String>,
    certificate: Option<String>,
    key: Option<String>,
}

pub(crate) fn parse(url: &str) -> Result<(Config, TlsConnector), Error> {
    let url = url.trim();
    if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
        return Err(invalid("it must look like postgres://USER:PASSWORD@HOST:PORT/DATABASE"));
    }
    // The rest of the password would be taken for the host, and shown in messages.
    if url.matches('@').count() > 1 {
        return Err(invalid("write an @ in the user or password as %40"));
    }
    let host_at = url.find('@').unwrap_or(0);
    let (base, query) = url.split_at(url[host_at..].find('?').map_or(url.len(), |at| host_at + at));
    let (mut tls, mut others) = (Tls::default(), Vec::new());
    for pair in query.trim_start_matches('?').split('&').filter(|pair| !pair.is_empty()) {
        let (name, value) =
            pair.split_once('=').ok_or_else(|| invalid("a parameter has no value"))?;
        let value = Some(percent_decode_str(value).decode_utf8_lossy().into_owned());
        match name {
            "sslmode" => tls.mode = value,
            "sslrootcert" => tls.roots = value,
            "sslcert" => tls.certificate = value,
            "sslkey" => tls.key = value,
            _ => others.push(pair),
        }
    }
    let mut config = format!("{base}?{}", others.join("&")).parse::<Config>().map_err(|error| {
        // What follows a stray & in a password would be quoted as an unknown parameter.
        match error.source().filter(|_| !query.contains("password=")) {
            Some(cause) => invalid(cause),
            None => invalid("a parameter is unknown or has a wrong value"),
        }
    })?;
    if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
        return Err(invalid("it names no host"));
    }
    if config.get_password().is_none()
        && let Ok(password) = env::var("PGPASSWORD")
    {
        config.password(password);
    }
    let connector = tls.apply(&mut config)?;
    Ok((config, connector))
}

impl Tls {
    fn apply(self, config: &mut Config) -> Result<TlsConnector, Error> {
        let trusts_system = self.roots.as_deref() == Some("system");
        let roots = match self.roots {
            Some(_) if trusts_system => None,
            Some(file) => Some(PathBuf::from(file)),
            None => env::home_dir()
                .map(|home| home.join(".postgresql/root.crt"))
                .filter(|file| file.exists()),
        };
        let default_mode = if trusts_system { "verify-full" } else { "prefer" };
        let mode = self.mode.as_deref().unwrap_or(default_mode);
        config.ssl_mode(match mode {
            "disable" => SslMode::Disable,
            "allow" | "prefer" => SslMode::Prefer,
            "require" | "verify-ca" | "verify-full" => SslMode::Require,
            _ => {
                return Err(invalid(
                    "sslmode must be disable, allow, prefer, require, verify-ca or verify-full",
                ));
            }
        });
        // Anyone can get a certificate for some name from the authorities that the system trusts.
        if trusts_system && mode != "verify-full" {
            return Err(invalid("sslrootcert=system needs sslmode=verify-full"));
        }
        if mode == "verify-ca" && roots.is_none() {
            return Err(invalid("sslmode=verify-ca needs sslrootcert=FILE"));
        }

        let mut builder = TlsConnector::builder();
        let roots = roots.filter(|_| config.get_ssl_mode() == SslMode::Require);
        builder.danger_accept_invalid_certs(mode != "verify-full" && roots.is_none());
        builder.danger_accept_invalid_hostnames(mode != "verify-full");
        if let Some(file) = roots {
            let roots = Certificate::stack_from_pem(&read(&file)?).unwrap_or_default();
            if roots.is_empty() {
                return Err(invalid(format!("{} holds no PEM certificate", file.display())));
            }
            builder.disable_built_in_roots(true);
            for root in roots {
                builder.add_root_certificate(root);
            }
        }
        match (self.certificate, self.key) {
            (Some(certificate), Some(key)) => {
                let identity =
                    Identity::from_pkcs8(&read(certificate.as_ref())?, &read(key.as_ref())?);
                builder.identity(identity.map_err(|error| {
                    invalid(format!("sslcert and sslkey must be PEM, the key in PKCS #8: {error}"))
                })?);
            }
            (None, None) => {}
            _ => return Err(invalid("sslcert and sslkey go together")),
        }
        postgres_native_tls::set_postgresql_alpn(&mut builder);
        builder.build().map_err(invalid)
    }
}

fn read(file: &Path) -> Result<Vec<u8>, Error> {
    fs::read(file).map_err(|error| invalid(format!("{}: {error}", file.display())))
}

fn invalid(why: impl Display) -> Error {
    Error::Unusable(format!("the PostgreSQL URL is wrong: {why}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_may_name_several_hosts_and_carry_any_password() {
        let (config, _) = parse(
            " postgresql://shop:a?b/c%40d@one:1,two/log?sslmode=require&connect_timeout=3&\n",
        )
        .unwrap();
        assert_eq!(config.get_password(), Some(&b"a?b/c@d"[..]));
        assert_eq!(config.get_ports(), [1, 5432]);
        assert_eq!(config.get_dbname(), Some("log"));
        assert_eq!(config.get_ssl_mode(), SslMode::Require);
        assert_eq!(config.get_connect_timeout().unwrap().as_secs(), 3);
    }

    #[test]
    fn a_wrong_url_is_explained_without_its_password() {
        for (url, explanation) in [
            ("host=db password=hunter2", "postgres://USER"),
            ("postgres://shop:a@hunter2@db/log", "%40"),
            ("postgres://shop:hunter2/log", "port"),
            ("postgres://shop:hunter2@/log", "no host"),
            ("postgres://shop:hunter2@db/log?sslmod=require", "sslmod"),
            ("postgres://shop:hunter2@db/log?sslmode=on", "verify-full"),
            ("postgres://shop:hunter2@db/log?sslmode=require&sslrootcert=/no/such", "/no/such"),
            ("postgres://shop:hunter2@db/log?sslmode=require&sslrootcert=Cargo.toml", "no PEM"),
            ("postgres://shop:hunter2@db/log?sslmode=require&sslrootcert=system", "verify-full"),
            ("postgres://shop:hunter2@db/log?sslkey=key.pem", "go together"),
            ("postgres://db/log?password=a&hunter2", "no value"),
            ("postgres://db/log?password=a&hunter2=", "unknown"),
        ] {
            let message = parse(url).unwrap_err().to_string();
            assert!(message.contains(explanation), "{url}: {message}");
            assert!(!message.contains("hunter2"), "{url}: {message}");
        }
    }
}
