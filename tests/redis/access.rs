//! How a test's servers are reached: openly, or by TLS as the manual's ACL user.

use std::ops::Deref;

use tokenweir_tests::{RedisServer, TempDir, free_port, make_certificates, tempdir};

/// That of the default user, who runs the servers. The store never has it.
pub(crate) const ADMIN_PASSWORD: &str = "admin-secret";

pub(crate) enum Access {
    Open,
    /// The folder holds the certificates.
    Guarded(TempDir),
}

/// A server, and the port at which nodes and other servers reach it.
pub(crate) struct Member {
    pub(crate) server: RedisServer,
    pub(crate) port: u16,
}

impl Access {
    pub(crate) fn guarded() -> Self {
        let folder = tempdir().expect("a folder");
        make_certificates(folder.path());
        Self::Guarded(folder)
    }

    pub(crate) fn start(&self, config: &str) -> Member {
        let guard = format!("masterauth {ADMIN_PASSWORD}\n{}", user_of_manual("tokenweir"));
        self.launch(config, &guard, &[])
    }

    /// Starts a sentinel, whose config monitors the master `main`.
    pub(crate) fn start_sentinel(&self, config: &str) -> Member {
        let user = user_of_manual("tokenweir-sentinel");
        let guard = format!("sentinel auth-pass main {ADMIN_PASSWORD}\n{user}");
        self.launch(config, &guard, &["--sentinel"])
    }

    fn launch(&self, config: &str, guard: &str, arguments: &[&str]) -> Member {
        let Self::Guarded(folder) = self else {
            let server = RedisServer::start_with("redis-server", config, arguments);
            return Member { port: server.port(), server };
        };
        let (folder, port) = (folder.path().display(), free_port());
        let config = format!(
            "{config}\n{guard}\nrequirepass {ADMIN_PASSWORD}\n\
             tls-port {port}\ntls-replication yes\ntls-cluster yes\n\
             tls-ca-cert-file {folder}/ca.pem\n\
             tls-cert-file {folder}/leaf.pem\ntls-key-file {folder}/leaf.key"
        );
        let mut server = RedisServer::start_with("redis-server", &config, arguments);
        server.process.wait_for_port(port);
        Member { server, port }
    }

    /// `layout` is what follows `redis` in the scheme.
    pub(crate) fn url(&self, layout: &str, ports: &[u16], path: &str) -> String {
        let hosts: Vec<_> = ports.iter().map(|port| format!("127.0.0.1:{port}")).collect();
        let hosts = hosts.join(",");
        let Self::Guarded(folder) = self else { return format!("redis{layout}://{hosts}{path}") };
        let folder = folder.path().display();
        let of_sentinels = match layout {
            "+sentinel" => "&sentinel_username=tokenweir-sentinel&sentinel_password=PASSWORD",
            _ => "",
        };
        format!(
            "rediss{layout}://tokenweir:PASSWORD@{hosts}{path}?cert_file={folder}/leaf.pem\
             &key_file={folder}/leaf.key&ca_file={folder}/ca.pem{of_sentinels}"
        )
    }
}

impl Deref for Member {
    type Target = RedisServer;

    fn deref(&self) -> &RedisServer {
        &self.server
    }
}

impl Member {
    #[track_caller]
    pub(crate) fn assert_no_right_was_lacking(&self) {
        assert_eq!(self.cli(&["ACL", "LOG"]), "");
    }
}

fn user_of_manual(name: &str) -> &'static str {
    let mut manual = include_str!("../../docs/redis.md").lines();
    manual.find(|line| line.starts_with(&format!("user {name} "))).expect("the manual has it")
}
