//! Which servers a URL and the environment name, and in what order to try them.

use std::time::Duration;

use native_tls::TlsConnector;
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use tokio_postgres::Config;
use tokio_postgres::config::SslMode;
use tokio_postgres::config::TargetSessionAttrs::{self, Any, ReadOnly, ReadWrite};

use crate::keywords::{Environment, Keywords, wrong_url};
use crate::passfile::Passfile;
use crate::{Error, IfAbsent, tls};

/// For each socket, unless there is a `connect_timeout`.
const CONNECT_WAIT_MAX: Duration = Duration::from_secs(5);
const DEFAULT_PORT: u16 = 5432;

/// The keywords that the driver reads as libpq does.
const PASSED_ON: [&str; 13] = [
    "user",
    "dbname",
    "options",
    "application_name",
    "channel_binding",
    "sslnegotiation",
    "load_balance_hosts",
    "connect_timeout",
    "tcp_user_timeout",
    "keepalives",
    "keepalives_idle",
    "keepalives_interval",
    "keepalives_retries",
];
/// Keywords that the driver knows by another name. Those in [`PASSED_ON`] override them.
const RENAMED: [(&str, &str); 2] =
    [("fallback_application_name", "application_name"), ("keepalives_count", "keepalives_retries")];

/// What each `target_session_attrs` asks of a server, in each round of the hosts.
/// `any`, which is the default, leaves the choice to us.
const TARGETS: [(&str, Option<&[TargetSessionAttrs]>); 6] = [
    ("any", None),
    ("read-write", Some(&[ReadWrite])),
    ("primary", Some(&[ReadWrite])),
    ("read-only", Some(&[ReadOnly])),
    ("standby", Some(&[ReadOnly])),
    ("prefer-standby", Some(&[ReadOnly, Any])),
];

pub(crate) struct Address {
    /// Never empty.
    pub candidates: Vec<Candidate>,
    pub tls: TlsConnector,
}

/// One host. Given several, the driver would wait for ever on one that accepts a connection and
/// then says nothing, and would report only the last one's failure.
#[derive(Clone)]
pub(crate) struct Candidate {
    /// `host:port`, for messages.
    pub name: String,
    pub config: Config,
}

impl Candidate {
    /// Twice the connect time-out: once for an address that fails, and once for the next.
    pub fn wait_max(&self) -> Duration {
        self.config.get_connect_timeout().unwrap_or(&CONNECT_WAIT_MAX).saturating_mul(2)
    }
}

pub(crate) fn parse(
    url: &str,
    environment: Environment,
    if_absent: IfAbsent,
) -> Result<Address, Error> {
    let keywords = Keywords::read(url, environment)?;
    let (ssl_mode, tls) = tls::configure(&keywords)?;
    let mut common = common(&keywords)?;
    common.ssl_mode(ssl_mode);
    let mut hosts = hosts(&keywords, &common, environment)?;
    if keywords.get("load_balance_hosts").is_some_and(|order| order.bytes == b"random") {
        fastrand::shuffle(&mut hosts);
    }
    let rounds = keywords.choice("target_session_attrs", &TARGETS)?.flatten();
    let rounds = rounds.unwrap_or(match (hosts.len(), if_absent) {
        (1, _) => &[Any],
        // Even reads go to the primary, because a standby may lack what was just written.
        (_, IfAbsent::Create) => &[ReadWrite],
        (_, IfAbsent::Refuse) => &[ReadWrite, Any],
    });
    let mut candidates = Vec::new();
    for wanted in rounds {
        for mut host in hosts.clone() {
            host.config.target_session_attrs(*wanted);
            candidates.push(host);
        }
    }
    Ok(Address { candidates, tls })
}

/// What is the same for every host.
fn common(keywords: &Keywords) -> Result<Config, Error> {
    let (mut url, mut config) = (String::from("postgres://?"), Config::new());
    for (keyword, name) in RENAMED.into_iter().chain(PASSED_ON.map(|name| (name, name))) {
        let Some(setting) = keywords.get(keyword) else { continue };
        // Parsed after each addition, to know which one is wrong.
        url += &format!("{name}={}&", percent_encode(&setting.bytes, NON_ALPHANUMERIC));
        config = url.parse().map_err(|_| setting.refuse("has a wrong value"))?;
    }
    if let Some(password) = keywords.get("password") {
        config.password(&password.bytes);
    }
    if config.get_connect_timeout().is_none() {
        config.connect_timeout(CONNECT_WAIT_MAX);
    }
    Ok(config)
}

fn hosts(
    keywords: &Keywords,
    common: &Config,
    environment: Environment,
) -> Result<Vec<Candidate>, Error> {
    let addresses: Vec<std::net::IpAddr> = list(keywords, "hostaddr", |text| text.parse().ok())?;
    let mut names = list(keywords, "host", |name| (!name.is_empty()).then(|| name.to_owned()))?;
    if names.is_empty() {
        names.extend(addresses.iter().map(ToString::to_string));
    }
    let port = |text: &str| if text.is_empty() { Some(DEFAULT_PORT) } else { text.parse().ok() };
    let ports = list(keywords, "port", port)?;
    if names.is_empty() {
        return Err(wrong_url("it names no host, and PGHOST is not set"));
    }
    for (keyword, fits) in [
        ("hostaddr", addresses.len() == names.len()),
        ("port", ports.len() == names.len() || ports.len() == 1),
    ] {
        if let Some(setting) = keywords.get(keyword).filter(|_| !fits) {
            return Err(setting.refuse("must have one value for each host"));
        }
    }

    let passfile = Passfile::read(keywords)?;
    let login = environment("USER").unwrap_or_default();
    let user = common.get_user().or(login.to_str()).unwrap_or_default();
    let host = |(n, name): (usize, &String)| {
        let port = ports.get(n).or(ports.first()).copied().unwrap_or(DEFAULT_PORT);
        let mut config = common.clone();
        config.host(name).port(port);
        let is_socket = name.starts_with('/');
        if let Some(address) = addresses.get(n) {
            config.hostaddr(*address);
        } else if is_socket {
            // The server offers no TLS on a Unix socket, and libpq asks for none.
            config.ssl_mode(SslMode::Disable);
        }
        let listed_as = if is_socket { "localhost" } else { name.as_str() };
        let dbname = common.get_dbname().unwrap_or(user);
        if let Some(password) = passfile.find([listed_as, &port.to_string(), dbname, user]) {
            config.password(password);
        }
        Candidate { name: format!("{name}:{port}"), config }
    };
    Ok(names.iter().enumerate().map(host).collect())
}

fn list<T>(
    keywords: &Keywords,
    keyword: &str,
    item: impl Fn(&str) -> Option<T>,
) -> Result<Vec<T>, Error> {
    let Some(setting) = keywords.get(keyword) else { return Ok(Vec::new()) };
    let items = setting.text().split(',').map(item).collect::<Option<_>>();
    items.ok_or_else(|| setting.refuse("has a wrong value"))
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn candidates(
        url: &str,
        variables: &[(&str, &str)],
        if_absent: IfAbsent,
    ) -> Result<Vec<Candidate>, Error> {
        let environment = |wanted: &str| {
            variables.iter().find(|(name, _)| *name == wanted).map(|(_, value)| value.into())
        };
        Ok(parse(url, &environment, if_absent)?.candidates)
    }

    fn configs(url: &str, variables: &[(&str, &str)]) -> Vec<Config> {
        let candidates = candidates(url, variables, IfAbsent::Create).unwrap();
        candidates.into_iter().map(|candidate| candidate.config).collect()
    }

    fn refusal(url: &str, variables: &[(&str, &str)]) -> String {
        candidates(url, variables, IfAbsent::Create).err().unwrap().to_string()
    }

    #[test]
    fn a_url_may_name_several_hosts_and_carry_any_password() {
        let url =
            " postgresql://shop:a?b/c%40d%ff@one:1,two/log?sslmode=require&connect_timeout=3&\n";
        let [one, two] = &configs(url, &[])[..] else { panic!() };
        assert_eq!((one.get_ports(), two.get_ports()), (&[1][..], &[5432][..]));
        assert_eq!(two.get_password(), Some(&b"a?b/c@d\xff"[..]));
        assert_eq!(two.get_dbname(), Some("log"));
        assert_eq!(two.get_ssl_mode(), SslMode::Require);
        assert_eq!(two.get_connect_timeout().unwrap().as_secs(), 3);
    }

    #[test]
    fn hosts_may_be_written_in_any_of_libpqs_ways() {
        for (url, expected) in [
            ("postgres://[::1]:1,[::2]/log", "::1:1 ::2:5432"),
            ("postgres://a,b/log?port=1", "a:1 b:1"),
            ("postgres:///log?host=a,b&port=1,2", "a:1 b:2"),
            ("postgres:///log?host=a&port=1&host=b&port=2", "a:1 b:2"),
            ("postgres:///log?hostaddr=127.0.0.1", "127.0.0.1:5432"),
            ("postgres://%2Frun%2Fpostgresql/log", "/run/postgresql:5432"),
        ] {
            let found = candidates(url, &[], IfAbsent::Create).unwrap();
            let names: Vec<_> = found.into_iter().map(|candidate| candidate.name).collect();
            assert_eq!(names.join(" "), expected);
        }
    }

    #[test]
    fn of_several_hosts_the_writable_one_is_wanted_unless_another_is_asked_for() {
        for (rest, if_absent, expected) in [
            ("a", IfAbsent::Create, &[Any][..]),
            ("a,b", IfAbsent::Create, &[ReadWrite, ReadWrite]),
            ("a,b?target_session_attrs=any", IfAbsent::Create, &[ReadWrite, ReadWrite]),
            ("a,b", IfAbsent::Refuse, &[ReadWrite, ReadWrite, Any, Any]),
            ("a?target_session_attrs=primary", IfAbsent::Refuse, &[ReadWrite]),
            ("a?target_session_attrs=prefer-standby", IfAbsent::Refuse, &[ReadOnly, Any]),
        ] {
            let found = candidates(&format!("postgres://{rest}"), &[], if_absent).unwrap();
            let wanted: Vec<_> =
                found.iter().map(|c| c.config.get_target_session_attrs()).collect();
            assert_eq!(wanted, expected, "{rest}");
        }
    }

    #[test]
    fn the_environment_gives_what_the_url_leaves_out() {
        let variables = [
            ("PGHOST", "db"),
            ("PGPORT", "1"),
            ("PGDATABASE", "log"),
            ("PGUSER", "shop"),
            ("PGPASSWORD", "a%20b"),
            ("PGSSLMODE", "require"),
            ("PGAPPNAME", "a b&c"),
            ("PGSERVICE", ""),
        ];
        let spelled = "postgres://shop:a%2520b@db:1/log?ssl=true&application_name=a%20b%26c";
        assert_eq!(configs("postgres://", &variables), configs(spelled, &[]));
        let own = "postgres://other:secret@here:2/views?sslmode=disable&application_name=x";
        assert_eq!(configs(own, &variables), configs(own, &[]));
    }

    #[test]
    fn libpqs_usual_parameters_are_understood() {
        let url = "postgres://db/log?keepalives_count=4&fallback_application_name=till\
            &client_encoding=utf8&gssencmode=disable&sslcompression=0&sslsni=1&krbsrvname=postgres\
            &ssl_min_protocol_version=TLSv1.3";
        let config = &configs(url, &[])[0];
        assert_eq!(config.get_keepalives_retries(), Some(4));
        assert_eq!(config.get_application_name(), Some("till"));
        assert_eq!(configs(url, &[("PGAPPNAME", "own")])[0].get_application_name(), Some("own"));
        let socket = &configs("postgres:///log?host=/run", &[("PGSSLMODE", "require")])[0];
        assert_eq!(socket.get_ssl_mode(), SslMode::Disable);
    }

    #[test]
    fn a_variable_that_cannot_be_honoured_is_named() {
        for (name, value) in [
            ("PGSERVICE", "shop"),
            ("PGSSLCRL", "revoked.pem"),
            ("PGREQUIRESSL", "1"),
            ("PGREQUIREAUTH", "scram-sha-256"),
            ("PGGSSENCMODE", "require"),
            ("PGSSLMODE", "on"),
            ("PGSSLKEY", "key.pem"),
            ("PGPORT", "1,2"),
            ("PGCONNECT_TIMEOUT", "soon"),
            ("PGPASSFILE", "/no/such"),
        ] {
            let message = refusal("postgres://db/log", &[(name, value)]);
            assert!(message.starts_with(name), "{name}: {message}");
        }
    }

    #[test]
    fn each_host_has_its_own_line_of_the_password_file() {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(b"#*:*:*:*:no\na:1:log:other:no\na:1:log:shop:x\\:y\\\\\n*:*:*:shop:z\n")
            .unwrap();
        let variables = [("PGPASSFILE", file.path().to_str().unwrap())];
        let [a, b] = &configs("postgres://shop@a:1,b/log", &variables)[..] else { panic!() };
        assert_eq!((a.get_password(), b.get_password()), (Some(&b"x:y\\"[..]), Some(&b"z"[..])));
        let own = &configs("postgres://shop:own@b/log", &variables)[0];
        assert_eq!(own.get_password(), Some(&b"own"[..]));
        #[cfg(unix)]
        {
            let public = std::os::unix::fs::PermissionsExt::from_mode(0o644);
            file.as_file().set_permissions(public).unwrap();
            assert!(refusal("postgres://shop@b/log", &variables).contains("chmod 600"));
        }
    }

    #[test]
    fn a_wrong_url_is_explained_without_its_password() {
        for (url, explanation) in [
            ("host=db password=hunter2", "postgres://USER"),
            ("postgres://shop:a@hunter2@db/log", "%40"),
            ("postgres://shop:hunter2/log", "port"),
            ("postgres://shop:hunter2@/log", "no host"),
            ("postgres://shop:hunter2@[::1/log", "brackets"),
            ("postgres://shop:hunter2@db/log?sslmod=require", "sslmod"),
            ("postgres://shop:hunter2@db/log?sslmode=on", "verify-full"),
            ("postgres://shop:hunter2@db/log?sslmode=require&sslrootcert=/no/such", "/no/such"),
            ("postgres://shop:hunter2@db/log?sslmode=require&sslrootcert=Cargo.toml", "no PEM"),
            ("postgres://shop:hunter2@db/log?sslmode=require&sslrootcert=system", "verify-full"),
            ("postgres://shop:hunter2@db/log?sslkey=key.pem", "go together"),
            ("postgres://db/log?sslcert=Cargo.toml&sslkey=Cargo.toml&sslpassword=hunter2", "key"),
            ("postgres://db/log?password=hunter2&sslcrl=revoked.pem", "sslcrl"),
            ("postgres://db/log?password=a&hunter2", "no value"),
            ("postgres://db/log?password=a&hunter2=", "unknown"),
        ] {
            let message = refusal(url, &[]);
            assert!(message.contains(explanation), "{url}: {message}");
            assert!(!message.contains("hunter2"), "{url}: {message}");
        }
    }
}
