//! Connecting to PostgreSQL as libpq would.

use std::{fs, net::TcpListener, os::unix::fs::PermissionsExt, path::Path};

use tokenweir_tests::{Process, make_certificates, tool};

use crate::{
    postgres::{PASSWORD, Postgres},
    support::{Folder, daily},
};

/// Starts a node whose home is the folder, and whose system trusts `authority` alone.
fn start(folder: &Folder, authority: &Path, url: &str) -> Result<(), String> {
    let mut command = folder.command("serve --listen 127.0.0.1:0 --config-db");
    command.arg(url).env("HOME", folder.path(""));
    let mut node = Process::spawn(command.env("SSL_CERT_FILE", authority).env("SSL_CERT_DIR", ""));
    tokenweir_tests::wait_until("it starts or stops", || {
        ["listening", "error: "].iter().any(|end| node.output().contains(end))
    });
    if node.output().contains("listening") {
        return Ok(());
    }
    node.wait_for_exit();
    assert!(!node.output().contains(PASSWORD));
    Err(node.output())
}

#[test]
fn the_certificate_is_checked_against_the_named_authority_alone() {
    let (mut postgres, folder) = (Postgres::new(), Folder::with(""));
    let authority = postgres.require_tls();
    fs::copy(&authority, folder.path("right.pem")).unwrap();
    make_certificates(&folder.path(""));
    let start = |query: &str| start(&folder, &authority, &format!("{}?{query}", postgres.url()));
    let other_name = "sslrootcert=right.pem&host=db.invalid&hostaddr=127.0.0.1";

    for query in [
        "sslmode=require",
        "sslmode=verify-full",
        "sslrootcert=system",
        "sslmode=verify-full&sslrootcert=right.pem&channel_binding=require",
        &format!("sslmode=verify-ca&{other_name}"),
    ] {
        assert_eq!(start(query), Ok(()), "{query}");
    }
    for (query, cause) in [
        ("sslmode=prefer&sslrootcert=ca.pem", "certificate"),
        ("sslmode=require&sslrootcert=ca.pem", "certificate"),
        ("sslmode=verify-ca&sslrootcert=ca.pem", "certificate"),
        ("sslmode=verify-full&sslrootcert=ca.pem", "certificate"),
        (&format!("sslmode=verify-full&{other_name}"), "db.invalid"),
        ("sslmode=verify-ca", "needs `sslrootcert=FILE`"),
        ("sslrootcert=missing.pem", "missing.pem"),
        ("sslrootcert=config", "no such PEM section"),
        ("sslmode=disable", "no encryption"),
    ] {
        let said = start(query).expect_err(query);
        assert!(said.contains(cause), "{query}: {said}");
    }

    fs::create_dir(folder.path(".postgresql")).unwrap();
    fs::copy(folder.path("ca.pem"), folder.path(".postgresql/root.crt")).unwrap();
    for mode in ["prefer", "require", "verify-full"] {
        assert!(start(&format!("sslmode={mode}")).expect_err(mode).contains("certificate"));
    }
}

#[test]
fn a_revoked_certificate_is_refused_and_a_clients_own_is_sent() {
    let (mut postgres, folder) = (Postgres::new(), Folder::with(""));
    let authority = postgres.require_tls();
    let data = authority.parent().unwrap();
    for name in ["ca.pem", "ca.key", "leaf.pem", "leaf.key"] {
        fs::copy(data.join(name), folder.path(name)).unwrap();
    }
    let settings =
        "ssl=on\nssl_cert_file='leaf.pem'\nssl_key_file='leaf.key'\nssl_ca_file='ca.pem'";
    fs::write(data.join("postgresql.auto.conf"), settings).unwrap();
    let rule = "hostssl all all 127.0.0.1/32 scram-sha-256 clientcert=verify-ca";
    fs::write(data.join("pg_hba.conf"), rule).unwrap();
    postgres.stop();
    postgres.start();

    let start = |query: &str| {
        start(&folder, &authority, &format!("{}?sslrootcert=ca.pem{query}", postgres.url()))
    };
    assert!(start("").unwrap_err().contains("client certificate"));
    let settings = "[ca]\ndefault_ca=own\n[own]\ndatabase=index\ncrlnumber=number\n\
                    default_md=sha256\ndefault_crl_days=1\ncertificate=ca.pem\nprivate_key=ca.key";
    for (name, text) in [("ca.conf", settings), ("index", ""), ("number", "01")] {
        folder.write(name, text);
    }
    for step in ["-gencrl -out none.crl", "-revoke leaf.pem", "-gencrl -out leaf.crl"] {
        let mut openssl = tool("openssl");
        openssl.current_dir(folder.path("")).args(["ca", "-config", "ca.conf"]);
        assert!(openssl.args(step.split(' ')).output().unwrap().status.success());
    }
    let own = "&sslcert=leaf.pem&sslkey=leaf.key";
    assert_eq!(start(&format!("{own}&sslcrl=none.crl")), Ok(()));
    assert!(start(&format!("{own}&sslcrl=leaf.crl")).unwrap_err().contains("evoked"));
}

#[test]
fn the_password_may_come_from_its_variable_or_its_file() {
    let (postgres, folder) = (Postgres::new(), Folder::with(""));
    let flags = format!("serve --config-db {}", postgres.url().replace(":hunter2", ""));
    let node = folder.start(folder.command(&flags).env("PGPASSWORD", PASSWORD));
    node.admin("PUT /v1/config", &daily(3)).expect(200);

    folder.write("pass", "other:*:*:*:wrong\n127.0.0.1:*:postgres:tokenweir:hunter\\2\n");
    fs::set_permissions(folder.path("pass"), fs::Permissions::from_mode(0o600)).unwrap();
    assert_eq!(folder.start(folder.command(&flags).env("PGPASSFILE", "pass")).level("a"), (3, 3));
}

#[test]
fn connect_timeout_is_honoured() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let flags = format!("--config-db postgres://me@{}/db", silent.local_addr().unwrap());
    let refusal = |value| Folder::with("").refusal(&format!("{flags}?connect_timeout={value}"));
    assert!(refusal("1").contains("no answer within 1s"));
    assert!(refusal("soon").contains("`connect_timeout` is not valid"));
}
