//! A running service, and a client for it.

use std::{
    fs,
    io::{Read, Write},
    net::TcpStream,
    path::PathBuf,
    process::Command,
    sync::Arc,
    thread,
    time::Duration,
};

use serde_json::{Value, json};
use tokenweir_tests::{
    Process, Signal, TempDir, free_port, tempdir, tokenweir, tool, workspace_root,
};
use ureq::{
    Agent,
    http::{HeaderMap, Request},
};

pub(crate) const ADMIN_TOKEN: &str = "admin-secret";
pub(crate) const AS_ADMIN: (&str, &str) = ("authorization", "Bearer admin-secret");

/// A policy with one rule, `daily`, that no test outlasts.
pub(crate) fn daily(limit: u64) -> String {
    format!(
        r#"{{
  // Each client's day.
  "rules": {{
    "daily": {{ "kind": "fixedWindow", "limit": {limit}, "window": "1d" }}
  }},
  "resources": {{ "api": {{ "rules": ["daily"] }} }}
}}
"#
    )
}

/// `/login` has a rule by address that bans, and all else a daily quota of 3 and a shadow rule.
pub(crate) const SHOP: &str = r#"{
  "rules": {
    "daily": { "kind": "fixedWindow", "limit": 3, "window": "1d" },
    "trial": { "kind": "tokenBucket", "capacity": 2, "refill": 1, "per": "1d", "key": ["org", "client"], "shadow": true },
    "logins": { "kind": "slidingWindow", "limit": 2, "window": "1h", "key": ["ip"], "ban": { "for": "1h" } }
  },
  "resources": {
    "login": { "match": { "path": "/login" }, "rules": ["logins"] },
    "api": { "match": { "path": "/v1/{*rest}" }, "rules": ["daily", "trial"] }
  }
}
"#;

/// A request of `SHOP`'s API.
pub(crate) fn item(client: &str) -> Value {
    json!({ "client": client, "method": "GET", "path": "/v1/items", "attributes": { "org": "o" } })
}

pub(crate) fn login(ip: &str) -> Value {
    json!({ "client": "zoe", "method": "POST", "path": "/login", "ip": ip })
}

pub(crate) fn example(name: &str) -> String {
    fs::read_to_string(workspace_root().join("docs/examples/service").join(name))
        .expect("it exists")
}

/// A folder with the file `config`, in which services start.
#[derive(Clone)]
pub(crate) struct Folder(Arc<TempDir>);

impl Folder {
    pub(crate) fn with(config: &str) -> Self {
        let folder = Self(Arc::new(tempdir().expect("a folder can be made")));
        folder.write("config", config);
        folder
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).expect("the file can be written");
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).expect("the file exists")
    }

    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = tokenweir();
        command.current_dir(self.0.path()).args(arguments.split_whitespace());
        command.env("TOKENWEIR_ADMIN_TOKEN", ADMIN_TOKEN).env("XDG_STATE_HOME", self.path("state"));
        command
    }

    pub(crate) fn serve(&self, flags: &str) -> Service {
        self.start(&mut self.command(&format!("serve {flags}")))
    }

    pub(crate) fn start(&self, command: &mut Command) -> Service {
        self.start_on(free_port(), command)
    }

    pub(crate) fn start_on(&self, port: u16, command: &mut Command) -> Service {
        let mut process =
            Process::spawn(command.env("TOKENWEIR_LISTEN", format!("127.0.0.1:{port}")));
        process.wait_for_output("listening");
        Service { process, http: Http::new(port), folder: self.clone() }
    }

    /// What a service that cannot start says.
    #[track_caller]
    pub(crate) fn refusal(&self, flags: &str) -> String {
        let mut command = self.command(&format!("serve {flags}"));
        let mut process = Process::spawn(command.env("TOKENWEIR_LISTEN", "127.0.0.1:0"));
        assert_eq!(process.wait_for_exit().code(), Some(2));
        process.output()
    }
}

pub(crate) struct Service {
    pub(crate) process: Process,
    pub(crate) http: Http,
    pub(crate) folder: Folder,
}

impl std::ops::Deref for Service {
    type Target = Http;

    fn deref(&self) -> &Http {
        &self.http
    }
}

impl Service {
    pub(crate) fn of(config: &str) -> Self {
        Folder::with(config).serve("--config config")
    }

    #[track_caller]
    pub(crate) fn stop(&mut self) {
        self.process.signal(Signal::TERM);
        assert!(self.process.wait_for_exit().success());
    }
}

pub(crate) struct Http {
    pub(crate) port: u16,
    agent: Agent,
}

#[derive(Debug)]
pub(crate) struct Answer {
    pub(crate) status: u16,
    pub(crate) headers: HeaderMap,
    pub(crate) text: String,
}

impl Answer {
    pub(crate) fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().expect("it is ASCII"))
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }

    #[track_caller]
    pub(crate) fn expect(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.text);
        self
    }

    #[track_caller]
    pub(crate) fn expect_problem(self, status: u16, cause: &str) -> Self {
        assert_eq!(self.header("content-type"), "application/problem+json", "{self:?}");
        assert!(
            self.json()["detail"].as_str().is_some_and(|it| it.contains(cause)),
            "{}",
            self.text
        );
        self.expect(status)
    }
}

impl Http {
    pub(crate) fn new(port: u16) -> Self {
        let config = Agent::config_builder().http_status_as_error(false).proxy(None);
        Self { port, agent: config.timeout_global(Some(Duration::from_secs(60))).build().into() }
    }

    /// `call` is a method and a path.
    #[track_caller]
    pub(crate) fn send(&self, call: &str, headers: &[(&str, &str)], body: &str) -> Answer {
        let (method, path) = call.split_once(' ').expect("a method and a path");
        let request =
            Request::builder().method(method).uri(format!("http://127.0.0.1:{}{path}", self.port));
        let request =
            headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let response = match method {
            "POST" | "PUT" => self.agent.run(request.body(body).expect("it is well formed")),
            _ => self.agent.run(request.body(()).expect("it is well formed")),
        };
        let (head, mut body) = response.expect("the server answers").into_parts();
        let text = body.read_to_string().expect("the body is text");
        Answer { status: head.status.as_u16(), headers: head.headers, text }
    }

    #[track_caller]
    pub(crate) fn get(&self, path: &str) -> Answer {
        self.send(&format!("GET {path}"), &[], "")
    }

    #[track_caller]
    pub(crate) fn post(&self, path: &str, body: impl ToString) -> Answer {
        self.send(&format!("POST {path}"), &[], &body.to_string())
    }

    #[track_caller]
    pub(crate) fn admin(&self, call: &str, body: &str) -> Answer {
        match call {
            "PUT /v1/config" => self.send(call, &[AS_ADMIN, ("if-match", "*")], body),
            _ => self.send(call, &[AS_ADMIN], body),
        }
    }

    #[track_caller]
    pub(crate) fn check(&self, request: Value) -> Value {
        self.post("/v1/check", request).expect(200).json()
    }

    /// Asks that many times, and returns how often the request was allowed.
    #[track_caller]
    pub(crate) fn admitted(&self, request: Value, times: usize) -> usize {
        (0..times).filter(|_| self.check(request.clone())["allowed"] == true).count()
    }

    pub(crate) fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// What a client has left, and its limit. Nothing is charged.
    #[track_caller]
    pub(crate) fn level(&self, client: &str) -> (u64, u64) {
        let decision = self.check(json!({ "client": client, "cost": 0 }));
        let number = |name: &str| decision[name].as_u64().unwrap_or(0);
        (number("remaining"), number("limit"))
    }

    /// The value of a series, given with its labels and without `tokenweir_`.
    #[track_caller]
    pub(crate) fn metric(&self, series: &str) -> u64 {
        let (text, name) = (self.get("/metrics").text, format!("tokenweir_{series} "));
        let value = text.lines().find_map(|line| line.strip_prefix(&name)?.parse().ok());
        value.unwrap_or_else(|| panic!("no {series} in\n{text}"))
    }

    /// A connection on which `bytes` have been sent.
    pub(crate) fn raw(&self, bytes: &[u8]) -> TcpStream {
        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).expect("the server listens");
        stream.set_read_timeout(Some(Duration::from_secs(60))).expect("the timeout is not zero");
        stream.write_all(bytes).expect("the server reads");
        stream
    }

    /// Runs grpcurl, and gives its output or its complaint.
    pub(crate) fn grpcurl(&self, flags: &[&str], method: &str) -> Result<String, String> {
        let mut command = tool("grpcurl");
        command.args(["-plaintext", "-emit-defaults"]).args(flags);
        let output = command.arg(format!("127.0.0.1:{}", self.port)).arg(method).output();
        let output = output.expect("grpcurl starts");
        let text = |bytes| String::from_utf8(bytes).expect("grpcurl writes text");
        if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
    }

    /// Asks as Envoy does.
    pub(crate) fn should_rate_limit(&self, call: &Value) -> Result<Value, String> {
        let answer = self.grpcurl(&["-d", &call.to_string()], SHOULD_RATE_LIMIT)?;
        Ok(serde_json::from_str(&answer).expect("grpcurl writes JSON"))
    }
}

pub(crate) const SHOULD_RATE_LIMIT: &str =
    "envoy.service.ratelimit.v3.RateLimitService/ShouldRateLimit";

/// An Envoy descriptor for a client, with the fields of `more`.
pub(crate) fn descriptor(client: &str, mut more: Value) -> Value {
    more["entries"] = json!([{ "key": "client", "value": client }]);
    more
}

/// All that the server sends until it closes the connection.
pub(crate) fn read_to_end(mut stream: TcpStream) -> String {
    let mut text = String::new();
    stream.read_to_string(&mut text).expect("the server closes the connection in time");
    text
}

/// Runs `work` on that many threads at once.
pub(crate) fn race<T: Send>(callers: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let (start, work) = (&std::sync::Barrier::new(callers), &work);
    thread::scope(|scope| {
        let caller = |index| {
            scope.spawn(move || {
                start.wait();
                work(index)
            })
        };
        let threads: Vec<_> = (0..callers).map(caller).collect();
        threads.into_iter().map(|thread| thread.join().expect("the caller succeeds")).collect()
    })
}
