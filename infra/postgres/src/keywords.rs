//! libpq's connection parameters, from a URL and then from the environment. Each is passed on or
//! refused by name, because silently ignoring one could leave a connection unprotected.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt::Display;

use percent_encoding::percent_decode_str;

use self::Support::{Full, Ignored, Only};
use crate::Error;

enum Support {
    Full,
    /// These values ask for what happens anyway. Any other is refused.
    Only(&'static [&'static str]),
    /// It configures a feature that is never used.
    Ignored,
}

/// Each keyword, with its environment variable if it has one.
const KEYWORDS: &[(&str, Option<&str>, Support)] = &[
    ("host", Some("PGHOST"), Full),
    ("hostaddr", Some("PGHOSTADDR"), Full),
    ("port", Some("PGPORT"), Full),
    ("dbname", Some("PGDATABASE"), Full),
    ("user", Some("PGUSER"), Full),
    ("password", Some("PGPASSWORD"), Full),
    ("passfile", Some("PGPASSFILE"), Full),
    ("channel_binding", Some("PGCHANNELBINDING"), Full),
    ("target_session_attrs", Some("PGTARGETSESSIONATTRS"), Full),
    ("load_balance_hosts", Some("PGLOADBALANCEHOSTS"), Full),
    ("options", Some("PGOPTIONS"), Full),
    ("application_name", Some("PGAPPNAME"), Full),
    ("fallback_application_name", None, Full),
    ("connect_timeout", Some("PGCONNECT_TIMEOUT"), Full),
    ("tcp_user_timeout", None, Full),
    ("keepalives", None, Full),
    ("keepalives_idle", None, Full),
    ("keepalives_interval", None, Full),
    ("keepalives_count", None, Full),
    // The driver's name for the one above.
    ("keepalives_retries", None, Full),
    ("sslmode", Some("PGSSLMODE"), Full),
    ("sslnegotiation", Some("PGSSLNEGOTIATION"), Full),
    ("sslrootcert", Some("PGSSLROOTCERT"), Full),
    ("sslcert", Some("PGSSLCERT"), Full),
    ("sslkey", Some("PGSSLKEY"), Full),
    ("sslpassword", None, Full),
    ("sslsni", Some("PGSSLSNI"), Full),
    ("ssl_min_protocol_version", Some("PGSSLMINPROTOCOLVERSION"), Full),
    ("ssl_max_protocol_version", Some("PGSSLMAXPROTOCOLVERSION"), Full),
    ("client_encoding", Some("PGCLIENTENCODING"), Only(&["UTF8", "UTF-8", "unicode", "auto"])),
    ("gssencmode", Some("PGGSSENCMODE"), Only(&["disable", "prefer"])),
    ("min_protocol_version", Some("PGMINPROTOCOLVERSION"), Only(&["3.0"])),
    ("replication", None, Only(&["false", "off", "no", "0"])),
    ("requiressl", Some("PGREQUIRESSL"), Only(&["0"])),
    ("sslcertmode", Some("PGSSLCERTMODE"), Only(&["allow"])),
    ("sslcompression", Some("PGSSLCOMPRESSION"), Only(&["0"])),
    ("require_auth", Some("PGREQUIREAUTH"), Only(&[])),
    ("requirepeer", Some("PGREQUIREPEER"), Only(&[])),
    ("service", Some("PGSERVICE"), Only(&[])),
    ("sslcrl", Some("PGSSLCRL"), Only(&[])),
    ("sslcrldir", Some("PGSSLCRLDIR"), Only(&[])),
    ("sslkeylogfile", None, Only(&[])),
    ("gssdelegation", Some("PGGSSDELEGATION"), Ignored),
    ("gsslib", Some("PGGSSLIB"), Ignored),
    ("krbsrvname", Some("PGKRBSRVNAME"), Ignored),
    ("max_protocol_version", Some("PGMAXPROTOCOLVERSION"), Ignored),
];

/// A repeat of one of these adds a server. A repeat of any other replaces the value.
const LISTS: [&str; 3] = ["host", "hostaddr", "port"];

pub(crate) type Environment<'a> = &'a dyn Fn(&str) -> Option<OsString>;

pub(crate) struct Keywords(BTreeMap<&'static str, Setting>);

pub(crate) struct Setting {
    pub bytes: Vec<u8>,
    /// Where it was set, for messages. They never quote a value, which may be part of a password.
    origin: String,
}

impl Keywords {
    pub fn read(url: &str, environment: Environment) -> Result<Self, Error> {
        let mut keywords = Self(BTreeMap::new());
        keywords.read_url(url.trim())?;
        for (keyword, variable, support) in KEYWORDS {
            if let Some(variable) = variable
                && let Some(value) = environment(variable).filter(|value| !value.is_empty())
            {
                let (bytes, origin) = (value.into_encoded_bytes(), variable.to_string());
                keywords.0.entry(keyword).or_insert(Setting { bytes, origin });
            }
            if let (Only(accepted), Some(setting)) = (support, keywords.get(keyword))
                && !accepted.iter().any(|value| value.eq_ignore_ascii_case(&setting.text()))
            {
                return Err(setting.refuse(match accepted {
                    [] => "is not supported; remove it".into(),
                    _ => format!("is supported only as {}", accepted.join(" or ")),
                }));
            }
        }
        Ok(keywords)
    }

    pub fn get(&self, keyword: &str) -> Option<&Setting> {
        self.0.get(keyword)
    }

    /// Looks the keyword's value up in `among`. `None` if the keyword is not set.
    pub fn choice<T: Copy>(&self, keyword: &str, among: &[(&str, T)]) -> Result<Option<T>, Error> {
        let Some(setting) = self.get(keyword) else { return Ok(None) };
        match among.iter().find(|(name, _)| name.eq_ignore_ascii_case(&setting.text())) {
            Some((_, meaning)) => Ok(Some(*meaning)),
            None => {
                let names: Vec<_> = among.iter().map(|(name, _)| *name).collect();
                Err(setting.refuse(format!("must be one of {}", names.join(", "))))
            }
        }
    }

    fn read_url(&mut self, url: &str) -> Result<(), Error> {
        let rest = url.strip_prefix("postgres://").or_else(|| url.strip_prefix("postgresql://"));
        let rest = rest.ok_or_else(|| {
            wrong_url("it must look like postgres://USER:PASSWORD@HOST:PORT/DATABASE")
        })?;
        let (credentials, rest) = rest.split_once('@').unwrap_or(("", rest));
        // The rest of the password would be taken for the host, and shown in messages.
        if rest.contains('@') {
            return Err(wrong_url("write an @ in the user or password as %40"));
        }
        let (user, password) = split(credentials, ':');
        let (rest, query) = split(rest, '?');
        let (servers, dbname) = split(rest, '/');
        let servers = servers.split(',').map(host_and_port).collect::<Option<Vec<_>>>();
        let (hosts, ports): (Vec<_>, Vec<_>) = servers
            .ok_or_else(|| wrong_url("a host in brackets is malformed"))?
            .into_iter()
            .unzip();
        for (keyword, parts) in [
            ("user", vec![user]),
            ("password", vec![password]),
            ("dbname", vec![dbname]),
            ("host", hosts),
            ("port", ports),
        ] {
            if parts.iter().any(|part| !part.is_empty()) {
                self.set(keyword, &parts.join(","));
            }
        }

        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = match pair.split_once('=') {
                // As JDBC writes it, which libpq accepts too.
                Some(("ssl", "true")) => ("sslmode", "require"),
                Some(pair) => pair,
                None => return Err(wrong_url("a parameter has no value")),
            };
            match KEYWORDS.iter().find(|(keyword, ..)| *keyword == name) {
                Some((keyword, ..)) => self.set(keyword, value),
                // What follows a stray & in a password would be quoted as an unknown parameter.
                None if query.contains("password=") => {
                    return Err(wrong_url("a parameter is unknown"));
                }
                None => return Err(wrong_url(format!("the parameter {name} is unknown"))),
            }
        }
        Ok(())
    }

    fn set(&mut self, keyword: &'static str, encoded: &str) {
        let mut bytes = match self.0.remove(keyword) {
            Some(earlier) if LISTS.contains(&keyword) => [&earlier.bytes[..], b","].concat(),
            _ => Vec::new(),
        };
        bytes.extend(percent_decode_str(encoded));
        self.0
            .insert(keyword, Setting { bytes, origin: format!("{keyword} in the PostgreSQL URL") });
    }
}

impl Setting {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into_owned()
    }

    pub fn refuse(&self, why: impl Display) -> Error {
        Error::Unusable(format!("{} {why}", self.origin))
    }
}

fn split(text: &str, at: char) -> (&str, &str) {
    text.split_once(at).unwrap_or((text, ""))
}

fn host_and_port(server: &str) -> Option<(&str, &str)> {
    let Some(bracketed) = server.strip_prefix('[') else { return Some(split(server, ':')) };
    match bracketed.split_once(']')? {
        (host, "") => Some((host, "")),
        (host, rest) => Some((host, rest.strip_prefix(':')?)),
    }
}

pub(crate) fn wrong_url(why: impl Display) -> Error {
    Error::Unusable(format!("the PostgreSQL URL is wrong: {why}"))
}
