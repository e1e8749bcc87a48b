use std::process::Command;
use std::sync::Arc;

use ciranda_kernel::Position;
use kurrentdb::Endpoint;

use super::double::Double;
use super::{append, fresh_url, open};
use crate::conformance::{commit, event};
use crate::kurrent::settings::Settings;
use crate::{KurrentStore, Store, StoreError};

async fn refusal(url: &str) -> String {
    KurrentStore::open(url).await.err().unwrap().to_string()
}

#[test]
fn a_bad_connection_string_is_refused_by_its_cause_and_never_shows_the_password() {
    for (rest, cause) in [
        (":port", "invalid port number"),
        ("?tls=perhaps", "perhaps"),
        ("?streamPrefix=a-b", "streamPrefix may hold"),
        ("?nodePreference=follower", "must be leader"),
        ("?tlsVerifyCert=false", "give tlsCaFile"),
        ("?tlsCaFile=missing.pem", "missing.pem"),
    ] {
        let url = format!("esdb://shop:hunter2@127.0.0.1{rest}");
        let Err(StoreError::Unusable(message)) = Settings::parse(&url) else { panic!("{url}") };
        assert!(message.contains(cause) && !message.contains("hunter2"), "{message}");
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs KurrentDB"]
async fn opening_an_existing_log_never_starts_one() {
    let url = fresh_url();
    for _ in 0..2 {
        let refusal = KurrentStore::open_existing(&url).await.err().unwrap().to_string();
        assert!(refusal.contains("KurrentDB has no log"), "{refusal}");
    }
    let id = open(&url).await.id();
    assert_eq!(KurrentStore::open_existing(&url).await.unwrap().id(), id);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the KurrentDB double"]
async fn a_server_without_sound_atomic_sessions_is_refused_by_its_version() {
    for version in ["25.0.1", "25.1.0", "26.0.2"] {
        let double = Double::start(&["--version", version]);
        let refusal = refusal(&double.url()).await;
        let expected = format!("version {version}, and KurrentDB 26.0.3 or later is needed");
        assert!(refusal.contains(&expected), "{refusal}");
    }
    let double = Double::start(&["--version", "26.1.0"]);
    append(&*open(&double.url()).await, commit([event("s-1", 1)])).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the KurrentDB double"]
async fn opening_reading_and_appending_each_follow_a_follower_to_its_leader() {
    let mut double = Double::start(&["--user", "shop:hunter2"]);
    double.tell("elect");
    let store = open(&double.url().replace("://", "://shop:hunter2@")).await;
    append(&store, commit([event("s-1", 1)])).await;

    double.tell("elect");
    assert_eq!(store.head().await, Ok(Position(1)));

    double.tell("elect");
    let second = Arc::new(vec![commit([event("s-1", 2)])]);
    let redirected = store.append(second.clone()).await;
    assert!(matches!(redirected, Err(StoreError::OutcomeUnknown(_))), "{redirected:?}");
    // No read comes between, and the first node is down: only the append's answer names the leader.
    double.tell("down");
    store.append(second).await.unwrap().outcomes.remove(0).unwrap();
    assert_eq!(store.head().await, Ok(Position(2)));
}

#[test]
fn a_leader_is_reached_with_the_same_login_and_options() {
    let settings = Settings::parse("esdb://shop:hunter2@a:1,b:2?tls=false").unwrap();
    let at = |host: &str| settings.at(&Endpoint { host: host.into(), port: 3 });
    for (named, host) in [("c", "c"), ("::1", "[::1]")] {
        let leader = at(named).unwrap();
        assert_eq!(*leader.client.hosts(), [Endpoint { host: host.into(), port: 3 }]);
        assert!(leader.tls.is_none() && leader.authorization == settings.authorization);
    }
    assert!(at("c?tls=false&x=").is_err());
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the KurrentDB double, and openssl"]
async fn reads_and_appends_both_use_tls_and_the_password() {
    let folder = tempfile::tempdir().unwrap();
    let [key, certificate] =
        ["key.pem", "node.pem"].map(|name| folder.path().join(name).display().to_string());
    let made = Command::new("openssl")
        .args("req -x509 -newkey rsa:2048 -nodes -subj /CN=double".split(' '))
        .args(["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"])
        .args(["-keyout", &key, "-out", &certificate])
        .output();
    assert!(made.unwrap().status.success());
    let double = Double::start(&["--tls", &key, &certificate, "--user", "shop:hunter2"]);
    let address = format!("127.0.0.1:{}", double.port);

    let store = open(&format!("esdb://shop:hunter2@{address}?tlsCaFile={certificate}")).await;
    append(&store, commit([event("s-1", 1)])).await;
    let denied = refusal(&format!("esdb://shop:guess@{address}?tlsCaFile={certificate}")).await;
    assert!(denied.contains("check the user and the password"), "{denied}");
    let untrusted = refusal(&format!("esdb://shop:hunter2@{address}")).await;
    assert!(untrusted.contains("cannot connect"), "{untrusted}");
}
