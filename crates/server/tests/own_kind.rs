//! The library serves a rule kind from outside the workspace.

use tokenweir::kind::{Field, FieldError, Fields, Grant, Level, Registry, RuleKind, Verdict};
use tokenweir_server::{ConfigSource, Server, StartError};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

/// Lets each key in once.
struct Once;

impl RuleKind for Once {
    const NAME: &'static str = "once";
    const FIELDS: &'static [Field] = &[];
    type State = bool;

    fn parse(_: &Fields) -> Result<Self, FieldError> {
        Ok(Self)
    }

    fn advance(&self, _: &mut bool, _: u64, _: u64) {}

    fn check(&self, &is_used: &bool, _: u64, _: u64) -> Verdict {
        if is_used { Verdict::Never } else { Verdict::Allow }
    }

    fn take(&self, is_used: &mut bool, _: u64, _: &Grant) {
        *is_used = true;
    }

    fn give_back(&self, is_used: &mut bool, _: u64, _: u64) {
        *is_used = false;
    }

    fn level(&self, &is_used: &bool, _: u64) -> Level {
        if is_used { Level::new(0, 1, u64::MAX) } else { Level::new(1, 1, 0) }
    }

    fn encode(&self, &is_used: &bool, bytes: &mut Vec<u8>) {
        bytes.push(is_used.into());
    }

    fn decode(&self, _: u8, bytes: &[u8]) -> Option<bool> {
        Some(*bytes.first()? == 1)
    }
}

#[tokio::test]
async fn a_registered_kind_decides_and_lasts_over_a_restart_and_any_other_is_an_error() {
    let config = tempfile::NamedTempFile::new().unwrap();
    let policy = r#"{ "rules": { "trial": { "kind": "once" } }, "resources": { "api": { "rules": ["trial"] } } }"#;
    std::fs::write(&config, policy).unwrap();
    let builder =
        || Server::builder(ConfigSource::file(config.path())).listen(([127, 0, 0, 1], 0).into());
    assert!(matches!(builder().bind().await, Err(StartError::InvalidConfig { .. })));

    let folder = tempfile::tempdir().unwrap();
    for statuses in [["200", "429"], ["429", "429"]] {
        let builder = builder().state_file(folder.path().join("state"));
        let server = builder.registry(Registry::new().with::<Once>()).bind().await.unwrap();
        let address = server.address();
        let ask_twice = async {
            for status in statuses {
                let (mut stream, mut answer) =
                    (TcpStream::connect(address).await.unwrap(), String::new());
                stream.write_all(b"GET /v1/auth HTTP/1.0\r\n\r\n").await.unwrap();
                stream.read_to_string(&mut answer).await.unwrap();
                assert!(answer.starts_with(&format!("HTTP/1.0 {status}")), "{answer}");
            }
        };
        server.run_until(ask_twice).await;
    }

    let refusal = builder().state_file("/dev/null/state").registry(Registry::new().with::<Once>());
    assert!(refusal.bind().await.unwrap_err().to_string().contains("`trial` keeps usage"));
}
