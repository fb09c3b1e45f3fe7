//! The manual's recipes, in real proxies.

use std::{
    io::{Read, Write},
    process::Command,
};

use serde_json::json;
use tokenweir_tests::{Process, free_port, tool, wait_until};

use crate::support::{Answer, Folder, Http, Service, example};

/// A service, and the ports that stand for those of the recipes.
struct Scene {
    service: Service,
    /// Another service stands in for the application, which answers `/healthz` with `ok`.
    app: Service,
    port: u16,
}

impl Scene {
    fn new() -> Self {
        let policy = r#"{
            "clients": { "127.0.0.1": {}, "forged": {} }, "unknownClients": "deny",
            "rules": { "daily": { "kind": "fixedWindow", "limit": 2, "window": "1d" } },
            "resources": { "api": { "match": { "method": "GET", "path": "/healthz" }, "rules": ["daily"] },
                           "bots": { "match": { "userAgent": { "contains": "Bot" } }, "action": "block" } }
        }"#;
        let headers = "--attr-header client=X-Client-Id --attr-header userAgent=User-Agent";
        let service = Folder::with(policy).serve(&format!("--config config {headers}"));
        Self { service, app: Service::of("{}"), port: free_port() }
    }

    fn folder(&self) -> &Folder {
        &self.service.folder
    }

    fn copy_recipe(&self, name: &str) {
        let ports = [(":8700", self.service.port), (":3000", self.app.port), (":8080", self.port)];
        let moved = |text: String, (old, new)| text.replace(old, &format!(":{new}"));
        self.folder().write(name, &ports.into_iter().fold(example(name), moved));
    }

    /// Starts the proxy, and sees a block, and then 200, 200 and 429 however the client lies.
    fn run(&self, proxy: &mut Command) -> Process {
        let mut process = Process::spawn(proxy.current_dir(self.folder().path("")));
        process.wait_for_port(self.port);
        let proxy = Http::new(self.port);
        wait_until("the proxy has its routes", || proxy.get("/readyz").status == 200);

        proxy.send("GET /healthz", &[("user-agent", "AnyBot/2")], "").expect(403);
        assert_eq!(proxy.get("/healthz").expect(200).text, "ok\n");
        proxy.get("/healthz?page=2&deny=x").expect(200);
        let lies = [
            ("x-client-id", "forged"),
            ("x-forwarded-for", "192.0.2.9"),
            ("x-forwarded-uri", "/free"),
            ("x-forwarded-method", "PUT"),
        ];
        let denied = proxy.send("GET /healthz?attr.cost=0", &lies, "").expect(429);
        assert!(denied.header("retry-after").parse::<u32>().is_ok_and(|seconds| seconds > 86_000));
        assert_eq!(denied.header("ratelimit-policy"), r#""daily";q=2;w=86400"#);
        assert!(denied.header("ratelimit").starts_with(r#""daily";r=0;"#));
        assert_eq!(proxy.post("/v1/check", json!({})).expect(200).json()["allowed"], true);

        // Either the proxy refuses these by itself, or the service denies them.
        let many: String = (0..900).map(|n| format!("h{n}: 1\r\n")).collect();
        for headers in [many, format!("x: {}\r\n", "x".repeat(900_000)), "x: \x01\r\n".into()] {
            let mut stream = proxy.raw(b"GET /healthz HTTP/1.1\r\nHost: 127.0.0.1\r\n");
            stream.write_all(format!("{headers}\r\n").as_bytes()).expect("the proxy reads");
            let mut start = [0; 12];
            stream.read_exact(&mut start).expect("the proxy answers");
            let status = String::from_utf8_lossy(&start[9..]);
            assert!(["400", "403", "429"].contains(&&*status), "{status} for {headers:.20}");
        }

        self.service.admin("DELETE /v1/config/clients/127.0.0.1", "").expect(204);
        proxy.get("/healthz").expect(403);
        process
    }
}

/// The command that runs a recipe, with `settings` added to its main location.
fn nginx_with(scene: &Scene, recipe: &str, settings: &str) -> Command {
    scene.copy_recipe(recipe);
    let location = format!("location / {{ {settings}");
    let text = scene.folder().read(recipe).replace("location / {", &location);
    scene.folder().write("nginx.conf", &text);
    let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
    let temporary = temporary.map(|kind| format!("{kind}_temp_path {kind};")).concat();
    let main = format!(
        "user daemon; daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
         http {{ access_log off; {temporary} include nginx.conf; }}"
    );
    scene.folder().write("main.conf", &main);
    let mut nginx = tool("nginx");
    nginx.args(["-e", "stderr", "-c", "main.conf", "-p"]).arg(scene.folder().path(""));
    nginx
}

/// Runs a recipe with room for large uploads, and stops the service at the end.
fn nginx_without_the_service(recipe: &str) -> (Scene, Process) {
    let mut scene = Scene::new();
    let nginx = scene.run(&mut nginx_with(&scene, recipe, "client_max_body_size 20m;"));

    scene.service.admin("PUT /v1/config/clients/127.0.0.1", "{}").expect(200);
    upload(&scene).expect(200);
    scene.service.stop();
    (scene, nginx)
}

fn upload(scene: &Scene) -> Answer {
    Http::new(scene.port).post("/v1/check/batch", format!("[{}]", " ".repeat(2 << 20)))
}

#[test]
fn nginx() {
    let (scene, _nginx) = nginx_without_the_service("nginx.conf");
    Http::new(scene.port).get("/healthz").expect(503);
}

#[test]
fn nginx_that_fails_open() {
    let (scene, _nginx) = nginx_without_the_service("nginx-fail-open.conf");
    assert_eq!(Http::new(scene.port).get("/healthz").expect(200).text, "ok\n");
    upload(&scene).expect(200);
}

#[test]
fn nginx_charges_once_despite_an_internal_redirect() {
    for recipe in ["nginx.conf", "nginx-fail-open.conf"] {
        let scene = Scene::new();
        scene.service.admin("PUT /v1/config", &crate::support::daily(2)).expect(200);
        let fallback = "proxy_intercept_errors on; error_page 404 = /healthz;";
        let mut nginx = Process::spawn(&mut nginx_with(&scene, recipe, fallback));
        nginx.wait_for_port(scene.port);
        let proxy = Http::new(scene.port);
        for left in [1, 0] {
            let answer = proxy.get("/missing").expect(200);
            assert!(answer.header("ratelimit").starts_with(&format!(r#""daily";r={left};"#)));
        }
        proxy.get("/missing").expect(429);
    }
}

#[test]
fn traefik() {
    let scene = Scene::new();
    scene.copy_recipe("traefik-dynamic.yml");
    scene.run(tool("traefik").args([
        &format!("--entrypoints.web.address=127.0.0.1:{}", scene.port),
        "--entrypoints.web.transport.lifecycle.gracetimeout=100ms",
        "--providers.file.filename=traefik-dynamic.yml",
        "--global.checknewversion=false",
        "--global.sendanonymoususage=false",
    ]));
}

#[test]
fn caddy() {
    let scene = Scene::new();
    scene.copy_recipe("Caddyfile");
    scene.folder().write("main", "{\n\tadmin off\n\tpersist_config off\n}\n\nimport Caddyfile\n");
    let mut caddy = tool("caddy");
    caddy.args(["run", "--adapter", "caddyfile", "--config", "main"]);
    scene
        .run(caddy.envs(
            ["XDG_DATA_HOME", "XDG_CONFIG_HOME"].map(|name| (name, scene.folder().path(""))),
        ));
}
