//! What an operator who knows libpq sets: its variables, client keys, and a pooler.

use std::fs;

use tokio::process::Command;

use super::*;

const ENCRYPTED: &str = "SELECT bool_and(ssl) FROM pg_stat_ssl JOIN pg_stat_activity USING (pid)
    WHERE datname = current_database() AND application_name = 'till'";

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn libpqs_variables_are_honoured_or_refused_by_name() {
    let database = Scratch::create().await;
    let site = Site::new().with(&["--log", &database.url().replace("sslmode=disable&", "")]);
    for (name, value, explanation) in [
        ("PGSSLMODE", "verify-full", "certificate"),
        ("PGSSLCRL", "revoked.pem", "PGSSLCRL is not supported"),
    ] {
        let mut audit = ciranda(&["audit"]);
        run(audit.args(&site.flags).env(name, value)).await.failed_with(explanation);
    }

    let server = std::env::var("CIRANDA_TEST_POSTGRES").unwrap();
    let [_, _, _, user, password, host, port, ..] =
        server.split([':', '/', '@']).collect::<Vec<_>>()[..]
    else {
        panic!("{server}")
    };
    let passfile = tempfile::NamedTempFile::new().unwrap();
    fs::write(&passfile, format!("{host}:{port}:*:{user}:{password}\n")).unwrap();
    let site = Site::new();
    let mut serve = site.serve(&["--log", "postgres://?keepalives_count=3&client_encoding=UTF8"]);
    serve.envs([("PGHOST", host), ("PGPORT", port), ("PGUSER", user), ("PGAPPNAME", "till")]);
    serve.env("PGDATABASE", database.name()).env("PGPASSFILE", passfile.path());
    serve.env("PGSSLMODE", "verify-full");
    serve.env("PGSSLROOTCERT", std::env::var("CIRANDA_TEST_POSTGRES_CERTIFICATE").unwrap());
    let shop = site.launch(serve).await;
    place(&shop, "mug", 1).await;
    expect_paid(&shop, "mug", 1).await;
    let row = database.session().await.query_one(ENCRYPTED, &[]).await.unwrap();
    assert_eq!(row.get::<_, Option<bool>>(0), Some(true));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_client_key_may_be_in_any_of_openssls_forms() {
    let (postgres, site) = (Stack::own("postgres").await, Site::new());
    let folder = site.scratch();
    for command in [
        "req -x509 -newkey rsa:2048 -nodes -subj /CN=ciranda -keyout pkcs8 -out rsa.crt",
        "rsa -in pkcs8 -traditional -out pkcs1",
        "rsa -in pkcs8 -traditional -aes256 -passout pass:secret -out encrypted",
        "pkey -in pkcs8 -outform DER -out der",
        "ecparam -name prime256v1 -genkey -out sec1",
        "req -x509 -key sec1 -subj /O=elliptic/CN=ciranda -out ec.crt",
    ] {
        run(Command::new("openssl").args(command.split(' ')).current_dir(folder)).await.success();
    }
    let read = |name| fs::read_to_string(folder.join(name)).unwrap();
    assert!(read("pkcs1").contains("RSA PRIVATE KEY") && read("sec1").contains("EC PRIVATE KEY"));

    let data = postgres.call(&["psql", "-XAtc", "SHOW data_directory"]).await;
    let data = std::path::Path::new(data.trim());
    fs::write(data.join("clients.crt"), read("rsa.crt") + &read("ec.crt")).unwrap();
    postgres.call(&["psql", "-Xc", "ALTER SYSTEM SET ssl_ca_file = 'clients.crt'"]).await;
    postgres.call(&["stop", "postgres"]).await;
    fs::write(data.join("pg_hba.conf"), "hostssl all all 127.0.0.1/32 cert\n").unwrap();
    postgres.call(&["start", "postgres"]).await;

    let url = postgres.setting("CIRANDA_LOG").await.replace("disable", "require");
    let serve = |keys: &str| {
        let mut serve = site.serve(&["--log", &format!("{url}&{keys}")]);
        serve.current_dir(folder);
        serve
    };
    for keys in [
        "sslcert=rsa.crt&sslkey=pkcs8",
        "sslcert=rsa.crt&sslkey=pkcs1",
        "sslcert=rsa.crt&sslkey=der",
        "sslcert=rsa.crt&sslkey=encrypted&sslpassword=secret",
        "sslcert=ec.crt&sslkey=sec1",
    ] {
        site.launch(serve(keys)).await.stop().await;
    }
    run(&mut serve("")).await.failed_with("certificate");
    run(&mut serve("sslcert=rsa.crt&sslkey=encrypted")).await.failed_with("sslpassword");
}

#[tokio::test]
#[ignore = "needs PostgreSQL and PgBouncer"]
async fn a_pooler_works_in_session_mode_and_any_other_is_named_as_the_cause() {
    let stack = Stack::own("pooler").await;
    let pooler = stack.setting("CIRANDA_TEST_POOLER").await;
    let through = |mode: &str| {
        let url = format!("{pooler}{mode}");
        Site::new().with(&["--log", &url, "--views", &url])
    };
    let shop = through("session").start(&[]).await;
    place(&shop, "mug", 3).await;
    expect_paid(&shop, "mug", 3).await;

    // Again, because the pooler then has more than one backend to choose from.
    for _ in 0..2 {
        through("transaction").run(&["audit"]).await.failed_with("transaction pooling");
        let (url, hold) = (format!("{pooler}transaction"), ["psql", "-Xc", "SELECT pg_sleep(0.5)"]);
        let hold = [&hold[..], &["-d", &url]].concat();
        tokio::join!(stack.call(&hold), stack.call(&hold));
    }
    run(&mut through("transaction").serve(&[])).await.failed_with("transaction pooling");
    run(&mut through("statement").serve(&[])).await.failed_with("statement pooling");
    let url = format!("{pooler}transaction");
    let left = stack.call(&["psql", "-XAt", "-d", &url, "-c", "SHOW enable_seqscan"]).await;
    assert_eq!(left.trim(), "on", "a setting was left for the pooler's other clients");
}
