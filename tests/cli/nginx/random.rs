//! Random nginx configs, and requests for them.

/// A seeded xorshift, so that a failure repeats.
pub(super) struct Dice(pub(super) u64);

const ADDRESSES: [&str; 6] =
    ["192.0.2.1", "192.0.2.2", "198.51.100.7", "198.51.100.70", "2001:db8::1", "2001:db8::2"];
const HOSTS: [&str; 7] = [
    "shop.example",
    "Shop.Example:8",
    "www.shop.example",
    "a.example",
    "api.test",
    "api7.x",
    "other",
];
const AGENTS: [&str; 5] = ["", "curl/8.1", "Some-BOT", "monitor/1", "Mozilla/5.0"];
const SEGMENTS: [&str; 4] = ["/a", "/ab", "/b", "/a/"];
const ENDINGS: [&str; 14] = [
    "",
    "",
    "/",
    "/x.php",
    "/x.PNG",
    "/7",
    "//b",
    "/../b",
    "%2Fb",
    "/%61",
    "/x.php%0A",
    "?k=1",
    "?K=2&k=1",
    "/%zz",
];
const REGEXES: [&str; 6] =
    [r"~ \.php$", r"~* \.(png|css)$", r"~ ^/a/\w+/", r"~ /\d$", "~ /b", "~* ^/A"];
const KEYS: [&str; 10] = [
    "$binary_remote_addr",
    "$remote_addr$request_method",
    "$server_name",
    "$outsider",
    "$robot",
    "$site",
    "$arg_k",
    "$uri",
    "${host}x$writer",
    "$http_user_agent",
];
const VARIABLES: &str = r#"
    geo $inside { default 0; 198.51.100.0/24 1; 198.51.100.64/26 0; 2001:db8::2 1; }
    map $inside $outsider { 0 $binary_remote_addr; 1 ""; }
    map $request_method $writer { POST $binary_remote_addr; }
    map $http_user_agent $robot { ~*(bot|spider) robots; "Monitor/1" ""; ~^curl/ $remote_addr; ~^M* m; }
    map $host $site { hostnames; default $outsider; .shop.example shop; *.example any; api.* api; }
"#;
const ZONES: usize = 4;

impl Dice {
    pub(super) fn below(&mut self, bound: usize) -> usize {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        (self.0 >> 8) as usize % bound
    }

    fn pick<T: Copy>(&mut self, all: &[T]) -> T {
        all[self.below(all.len())]
    }

    /// What belongs in `http`. Only a dry run has delays, since the clock stands still.
    pub(super) fn config(&mut self, port: u16) -> String {
        let mut config = VARIABLES.to_owned();
        for zone in 0..ZONES {
            let (key, rate) = (
                self.pick(&KEYS),
                self.pick(&["1r/m", "10r/m", "45r/m", "400r/m", "1r/s", "3r/s"]),
            );
            config += &format!("limit_req_zone {key} zone=z{zone}:1m rate={rate};\n");
        }
        config += &self.limits();
        let names = ["shop.example", "*.shop.example a.example", r"api.* ~^api\d", "*.example"];
        let (count, default) = (self.pick(&[1, 1, 2, 4]), self.below(5));
        for (index, name) in names.iter().enumerate().take(count) {
            let default = if index == default { "default_server" } else { "" };
            let (limits, locations) = (self.limits(), self.locations("", 0));
            config += &format!(
                "server {{ listen 127.0.0.1:{port} {default}; server_name {name}; {limits}\n{locations} }}\n"
            );
        }
        config
    }

    fn limits(&mut self) -> String {
        let (first, count, is_enforced) =
            (self.below(ZONES), self.pick(&[0, 0, 1, 1, 2]), self.below(3) == 0);
        let uses = String::from_iter((first..first + count).map(|zone| {
            let burst = self.pick(&["", "burst=1", "burst=3", "burst=8"]);
            let delay =
                if is_enforced { "nodelay" } else { self.pick(&["", "nodelay", "delay=2"]) };
            format!("limit_req zone=z{} {burst} {delay}; ", zone % ZONES)
        }));
        if count == 0 {
            uses
        } else {
            format!("{uses}limit_req_dry_run {};", if is_enforced { "off" } else { "on" })
        }
    }

    /// `outer` is the prefix around them, or `~` within a regex.
    fn locations(&mut self, outer: &str, depth: usize) -> String {
        let (mut text, mut seen) = (String::new(), Vec::new());
        for _ in 0..self.below([9, 4, 3, 1][depth]) {
            let path =
                format!("{outer}{}", self.pick(&["/", "/a", "/a/", "/ab", "/b/", "b", "/a/b"]))
                    .replace("//", "/");
            let (head, inner) = match self.pick(&["", "", "^~", "=", "~", "~"]) {
                sort if sort == "~" || outer == "~" => (self.pick(&REGEXES).to_owned(), Some("~")),
                "=" => (format!("= {path}"), None),
                sort => (format!("{sort} {path}"), Some(&*path)),
            };
            if seen.contains(&head.replace("^~", "")) {
                continue;
            }
            seen.push(head.replace("^~", ""));
            let content = match self.below(12) {
                0 => "return 204;",
                1 => "internal; empty_gif;",
                2..5 => "proxy_pass http://unix:no.socket;",
                _ => "empty_gif;",
            };
            let inner = inner.map(|it| self.locations(it, depth + 1)).unwrap_or_default();
            text += &format!("location {head} {{ {} {content}\n{inner} }}\n", self.limits());
        }
        text
    }

    /// The milliseconds since the last request, and the next.
    pub(super) fn request(&mut self) -> (usize, String) {
        let path = String::from_iter((0..self.below(4)).map(|_| self.pick(&SEGMENTS)))
            + self.pick(&ENDINGS);
        let path = if path.starts_with('/') { path } else { format!("/{path}") };
        let [method, host, agent, address] =
            [&["GET", "POST"][..], &HOSTS, &AGENTS, &ADDRESSES].map(|it| self.pick(it));
        let agent =
            if agent.is_empty() { String::new() } else { format!("User-Agent: {agent}\r\n") };
        let head = format!(
            "{method} {path} HTTP/1.0\r\nHost: {host}\r\n{agent}X-Real-IP: {address}\r\n\r\n"
        );
        (self.pick(&[0, 0, 1, 7, 50, 333]), head)
    }
}
