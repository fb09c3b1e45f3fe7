use alloc::{format, vec::Vec};
use core::ops::Range;

use hashbrown::HashMap;
use smol_str::SmolStr;

use super::{Plan, PlanFile};
use crate::{
    config::Findings,
    limits::{MAX_LINE_BYTES, MAX_PLAN_AMOUNT},
    text::{
        LONE_CR_CAUSE, LONE_CR_FIX, LONG_LINE_CAUSE, Quoted, did_you_mean, lone_carriage_return,
        span_of, whole_number, without_bom,
    },
};

const KEYS: [&str; 4] = ["client", "plan", "capacity", "refill"];

/// A `key=value`. All three are slices of the file, which is how they are located.
#[derive(Clone, Copy)]
struct Word<'a> {
    whole: &'a str,
    key: &'a str,
    value: &'a str,
}

/// Reads every line, and reports all that is wrong. The result is whole only if nothing is.
pub(crate) fn parse<'a>(text: &'a str, findings: &mut Findings) -> PlanFile<'a> {
    let mut parser = Parser {
        text,
        findings,
        plans: Vec::new(),
        plan_lines: HashMap::new(),
        client_lines: HashMap::new(),
        clients: Vec::new(),
    };
    for (line, number) in without_bom(text).lines().zip(1..) {
        parser.line(line.strip_suffix('\r').unwrap_or(line), number);
    }
    parser.finish()
}

struct Parser<'a, 'f> {
    text: &'a str,
    findings: &'f mut Findings,
    plans: Vec<Plan>,
    /// Each plan's index and line. A plan with an error is here too, so its clients have none.
    plan_lines: HashMap<SmolStr, (usize, usize)>,
    client_lines: HashMap<&'a str, usize>,
    /// Each client's id and plan, as written.
    clients: Vec<(&'a str, &'a str)>,
}

impl<'a> Parser<'a, '_> {
    fn span(&self, part: &str) -> Range<usize> {
        span_of(part, self.text)
    }

    fn line(&mut self, line: &'a str, number: usize) {
        if let Some(at) = lone_carriage_return(line) {
            return self.findings.error(self.span(&line[at..=at]), LONE_CR_CAUSE).hint(LONE_CR_FIX);
        }
        if line.len() > MAX_LINE_BYTES {
            self.findings.error(self.span(line), LONG_LINE_CAUSE);
            return;
        }
        if line.trim_start().is_empty() || line.trim_start().starts_with('#') {
            return;
        }
        let line = line.trim_matches([' ', '\t']);
        let (words, is_sound) = self.words(line);
        match words {
            [Some(client), plan, capacity, refill] => {
                for ignored in [capacity, refill].into_iter().flatten() {
                    let cause = format!("{} is ignored on a client's line", Quoted(ignored.key));
                    self.findings
                        .warn(self.span(ignored.whole), cause)
                        .hint("amounts belong to a plan");
                }
                self.client(line, number, client, plan, is_sound);
            }
            [None, Some(plan), capacity, refill] => {
                self.plan(line, number, plan, [capacity, refill], is_sound);
            }
            _ if !is_sound => {}
            _ => {
                let added = self
                    .findings
                    .error(self.span(line), "this line is neither a client nor a plan");
                added.hint("write `client=ID plan=NAME`, or `plan=NAME capacity=N refill=N`");
            }
        }
    }

    /// The last word for each of [`KEYS`], and whether every word had its `=`.
    fn words(&mut self, line: &'a str) -> ([Option<Word<'a>>; 4], bool) {
        let mut known = [None; KEYS.len()];
        let mut is_sound = true;
        for whole in line.split([' ', '\t']).filter(|word| !word.is_empty()) {
            let Some((key, value)) = whole.split_once('=') else {
                if core::mem::replace(&mut is_sound, false) {
                    self.word_without_equals(whole, line);
                }
                continue;
            };
            let Some(index) = KEYS.iter().position(|name| name.eq_ignore_ascii_case(key)) else {
                if is_sound {
                    let cause = format!("the key {} is unknown, and is ignored", Quoted(key));
                    self.findings.warn(self.span(key), cause).hint_with(|| did_you_mean(key, KEYS));
                }
                continue;
            };
            if let Some(earlier) = known[index].replace(Word { whole, key, value }) {
                let cause =
                    format!("`{}` is given twice on this line, and the last counts", KEYS[index]);
                self.findings.warn(self.span(earlier.whole), cause).hint("remove this one");
            }
        }
        (known, is_sound)
    }

    fn word_without_equals(&mut self, word: &str, line: &str) {
        let hint = if line.starts_with("//") {
            "begin a comment with `#`"
        } else if word.starts_with('#') || word.starts_with("//") {
            "put a comment on a line of its own"
        } else if line.contains(" =") || line.contains("= ") {
            "remove the spaces around `=`"
        } else if line.starts_with(['[', '"']) {
            "a JSON policy begins with `{`"
        } else {
            "write each word as `key=value`, with no spaces in it"
        };
        self.findings.error(self.span(word), format!("{} has no `=`", Quoted(word))).hint(hint);
    }

    /// A required value. One that is missing from a line with a broken word has its error already.
    fn value(
        &mut self,
        line: &str,
        key: &str,
        word: Option<Word<'a>>,
        is_sound: bool,
    ) -> Option<&'a str> {
        match word {
            Some(word) if !word.value.is_empty() => return Some(word.value),
            _ if !is_sound => {}
            Some(word) => {
                let added = self.findings.error(self.span(word.whole), format!("`{key}` is empty"));
                added.hint("write its value straight after the `=`");
            }
            None => {
                let (what, example) =
                    if key == "plan" { ("client", "NAME") } else { ("plan", "N") };
                let added = self.findings.error(self.span(line), format!("a {what} needs `{key}`"));
                match line.chars().find(|&c| c.is_whitespace() && c != ' ' && c != '\t') {
                    Some(odd) => {
                        added.hint(format!("replace U+{:04X} by a plain space", u32::from(odd)))
                    }
                    None => added.hint(format!("add `{key}={example}`")),
                }
            }
        }
        None
    }

    fn client(
        &mut self,
        line: &str,
        number: usize,
        id: Word<'a>,
        plan: Option<Word<'a>>,
        is_sound: bool,
    ) {
        let id = self.value(line, "client", Some(id), is_sound);
        let plan = self.value(line, "plan", plan, is_sound);
        let Some(id) = id else { return };
        let first = *self.client_lines.entry(id).or_insert(number);
        if first != number {
            let cause = format!("the client {} is listed twice", Quoted(id));
            self.findings
                .error(self.span(id), cause)
                .hint(format!("it is also on line {first}: remove one"));
        }
        self.clients.extend(plan.map(|plan| (id, plan)));
    }

    fn plan(
        &mut self,
        line: &str,
        number: usize,
        name: Word<'a>,
        amounts: [Option<Word<'a>>; 2],
        is_sound: bool,
    ) {
        let written = self.value(line, "plan", Some(name), is_sound);
        let [capacity, refill] =
            [("capacity", amounts[0]), ("refill", amounts[1])].map(|(key, word)| {
                let digits = self.value(line, key, word, is_sound)?;
                Some((self.amount(key, digits)?, self.span(digits)))
            });
        let Some(written) = written else { return };
        let name = SmolStr::from(written.to_lowercase());
        let (_, first) = *self.plan_lines.entry(name.clone()).or_insert((self.plans.len(), number));
        if first != number {
            let cause = format!("the plan {} is defined twice", Quoted(&name));
            let hint = format!("it is also on line {first}, and names match in any case");
            self.findings.error(self.span(written), cause).hint(hint);
        } else if let (Some(capacity), Some(refill)) = (capacity, refill) {
            self.plans.push(Plan { name, capacity, refill });
        }
    }

    fn amount(&mut self, key: &str, digits: &str) -> Option<u64> {
        let amount = whole_number(digits).filter(|amount| (1..=MAX_PLAN_AMOUNT).contains(amount));
        if amount.is_none() {
            let cause = format!(
                "`{key}` must be a whole number from 1 to 1,000,000, not {}",
                Quoted(digits)
            );
            self.findings.error(self.span(digits), cause).hint_with(|| {
                match digits.parse::<f64>() {
                    Ok(number) if key == "refill" && number > 0.0 && number < 1.0 => {
                        Some("a JSON policy can refill more slowly, with `per`".into())
                    }
                    Ok(number) if number > MAX_PLAN_AMOUNT as f64 => {
                        Some("a JSON policy takes amounts up to 10^12".into())
                    }
                    _ if digits.bytes().all(|byte| byte.is_ascii_digit()) => None,
                    _ => Some("write digits alone".into()),
                }
            });
        }
        amount
    }

    fn finish(self) -> PlanFile<'a> {
        let mut clients = Vec::with_capacity(self.clients.len());
        for &(id, written) in &self.clients {
            let name = written.to_lowercase();
            match self.plan_lines.get(name.as_str()) {
                Some(&(index, _)) => clients.push((id, index)),
                None => {
                    let cause = format!("the plan {} is not defined", Quoted(written));
                    self.findings.error(span_of(written, self.text), cause).hint_with(|| {
                        let line = || format!("plan={written} capacity=N refill=N");
                        did_you_mean(&name, self.plan_lines.keys().map(SmolStr::as_str))
                            .or_else(|| Some(format!("add the line {}", Quoted(&line()))))
                    });
                }
            }
        }
        PlanFile { plans: self.plans, clients }
    }
}
