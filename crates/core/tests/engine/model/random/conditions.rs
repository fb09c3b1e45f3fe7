//! Random conditions, whose values and texts are near those of the random traffic.

use serde_json::{Value, json};

use super::{Author, Dice};

const PATTERNS: &[&str] = &[
    "/",
    "/x",
    "/Login",
    "//login/",
    "/{id}",
    "/{*rest}",
    "/files/{*rest}",
    "/files/{id}",
    "/users/{id}/export",
    "/users/{id}/{*rest}",
    "/users/{org}/{*rest}",
    "/users/kim%40example.com/{*rest}",
    "/{rest}/{id}",
    "/files/a%2fb",
    "/files/caf%C3%A9",
];
const NETWORKS: &[&str] = &[
    "192.0.2.8",
    "192.0.2.0/24",
    "192.0.2.8/31",
    "0.0.0.0/0",
    "2001:db8::1",
    "2001:db8::/64",
    "2001:db8::/32",
    "proxy.example",
];

impl Author<'_> {
    /// One object of entries, or several alternatives.
    pub(super) fn condition(&mut self, names: &[&str]) -> Value {
        if self.has_tests && self.dice.one_in(4) {
            (0..self.dice.roll(1..4)).map(|_| self.alternative(names)).collect()
        } else {
            self.alternative(names)
        }
    }

    fn alternative(&mut self, names: &[&str]) -> Value {
        let mut alternative = json!({});
        for _ in 0..self.dice.pick(&[1, 1, 1, 2]) {
            match self.dice.pick(names) {
                "time" => {
                    let schedule = schedule(self.dice);
                    match self.may_read_clock {
                        true => alternative["time"] = schedule,
                        false => alternative["plan"] = json!("gold"),
                    }
                }
                name => alternative[name] = self.entry(name, 0),
            }
        }
        alternative
    }

    fn entry(&mut self, name: &str, depth: u64) -> Value {
        match self.dice.roll(0..12) {
            _ if !self.has_tests || depth == 3 => self.values(name, plain_values(name)),
            0 | 1 => json!({ "not": self.entry(name, depth + 1) }),
            2 | 3 => json!({ "list": self.list(name, depth) }),
            4..7 if ["size", "id", "seats", "used"].contains(&name) => {
                let min = self.dice.roll(0..8);
                let max = min + self.dice.roll(0..4);
                let ranges = [
                    json!({ "min": min }),
                    json!({ "max": max }),
                    json!({ "min": min, "max": max }),
                ];
                self.dice.pick(&ranges)
            }
            4..9 => {
                let test = self.dice.pick(&["equals", "prefix", "suffix", "contains", "regex"]);
                let texts = if test == "regex" { regexes(name) } else { parts(name) };
                let mut entry = json!({ test: self.values(name, texts) });
                if self.dice.one_in(2) {
                    entry["ignoreCase"] = json!(!self.dice.one_in(4));
                }
                entry
            }
            9 if self.dice.one_in(3) => json!(""),
            _ => self.values(name, plain_values(name)),
        }
    }

    /// The name of a list for an attribute. Several conditions may share one.
    fn list(&mut self, attribute: &str, depth: u64) -> String {
        // A list names only deeper ones, so there is no cycle.
        let name = format!("{attribute}-{depth}-{}", self.dice.roll(0..2));
        if !self.lists.contains_key(&name) {
            let list =
                if self.dice.one_in(20) { json!([]) } else { self.entry(attribute, depth + 1) };
            self.lists.insert(name.clone(), list);
        }
        name
    }

    /// Some of the choices, at times among many that nothing fits, since long lists are indexed.
    fn values(&mut self, name: &str, choices: &[&str]) -> Value {
        let is_number = self.has_tests && self.dice.one_in(2);
        let value = |text: &str| match text.parse::<u64>() {
            Ok(number) if is_number && number.to_string() == text => json!(number),
            _ => json!(text),
        };
        let mut values: Vec<_> = self.dice.picks(1..4, choices).into_iter().map(value).collect();
        values.dedup();
        let padding = if self.has_tests { self.dice.pick(&[0, 0, 0, 0, 0, 0, 9, 65]) } else { 0 };
        for number in 0..padding {
            let unused = match name {
                "path" => format!("/files/unused{number}"),
                "ip" => format!("192.0.2.{}", 100 + 2 * number),
                _ => format!("unused{number}"),
            };
            values.insert(self.dice.roll(0..values.len() as u64) as usize, json!(unused));
        }
        if let [value] = &values[..] { value.clone() } else { json!(values) }
    }
}

fn plain_values(name: &str) -> &'static [&'static str] {
    match name {
        "plan" => &["gold", "gold", "silver"],
        "org" => &["x", "y"],
        "client" => &["a", "b", "vip", "192.0.2.9", "2001:db8::1"],
        "region" => &["eu", "us"],
        "method" => &["GET", "get", "POST", "HEAD", "Purge"],
        "ip" => NETWORKS,
        "path" => PATTERNS,
        "id" => &["kim@example.com", "Kim", "x", "7"],
        "agent" => &["curl/8", "Googlebot/2.1", "bot"],
        "status" => &["401", "401", "403", "200"],
        "size" | "seats" | "used" => &["0", "2", "7", "007"],
        _ => &["s0"],
    }
}

/// Texts for `equals`, `prefix`, `suffix` and `contains`.
fn parts(name: &str) -> &'static [&'static str] {
    match name {
        "path" => &[
            "/", "/x", "/X", "/files", "/files/", "/Files/x", "/login", "/users/k", "port", ".css",
            ".CSS", "é", "%c3%89", "%2f", ";", "..", "%40",
        ],
        "method" => &["GET", "get", "P", "p", "T", "ea", "HEAD"],
        "ip" => &["192.", "192.0.2.8", ".9", "2001:db8:", "2001:db8::1", "DB8", "::1", "example"],
        "client" => &["a", "A", "v", "VIP", "p", "192.0.2.", "guest", "2001:db8::1"],
        "agent" => &["bot", "Bot", "BOT", "curl", "curl/8", "/", "2.1", "ärger", "Ä", ""],
        "plan" => &["gold", "Gold", "g", "l", "ver"],
        "region" => &["eu", "EU", "u", "U", "s"],
        "id" => &["kim", "Kim", "x", ".com", "É", "7"],
        _ => plain_values(name),
    }
}

fn regexes(name: &str) -> &'static [&'static str] {
    match name {
        "path" => &["^/$", r"\.css$", "^/Files/.*x", "^/x$|login", "/.*/.*/", "^/users/k", "%2F"],
        "method" => &["^GET$", "^p", "T$|D$", "^$"],
        "ip" => &[r"^192\.0\.2\.8$", ":.*1$", "^PROXY", "^$"],
        "client" => &["^.$", "^A", r"\.9$|vip"],
        "agent" => &["bot", "^Bot", "o*gle", r"/.\..$", "^är|CURL", "^$", ".*"],
        _ => &["^.$", "^..$", "^K|^g|^E", "u", "^00*7$"],
    }
}

fn schedule(dice: &mut Dice) -> Value {
    let from = dice.roll(0..24);
    let [from, to] = [from, (from + dice.roll(1..24)) % 24].map(|at| format!("{at:02}:00"));
    let mut schedule = json!({ "from": from, "to": to });
    if dice.one_in(2) {
        schedule["days"] = json!(dice.pick(&[["sat", "mon"], ["sun", "fri"], ["sat", "sun"]]));
    }
    if !dice.one_in(3) {
        schedule["zone"] = json!(dice.pick(&["Europe/Berlin", "America/Phoenix"]));
    }
    schedule
}
