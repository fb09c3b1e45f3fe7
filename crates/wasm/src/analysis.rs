//! The commands that read configs, logs and tests. Each returns what the command line prints.

use js_sys::Uint8Array;
use serde::{Deserialize, Serialize};
use tokenweir_analysis::{BadTests, Gate, InspectOptions, ReplayOptions, Selection, TuneOptions};
use tokenweir_core::ConfigReader;
use tokenweir_nginx::{NoFiles, Unfollowed};
use tokenweir_report::Document;
use wasm_bindgen::prelude::*;

use crate::errors::{log_error, parse_error, tune_error, type_error};
use crate::input::{Config, Options, config_bytes};
use crate::output::parsed;

/// Lists a config's errors and warnings.
#[wasm_bindgen(unchecked_return_type = "CheckReport")]
pub fn check(config: &Uint8Array) -> Result<JsValue, JsValue> {
    let checked = tokenweir_nginx::check(
        &ConfigReader::new(),
        &config_bytes(config),
        &NoFiles,
        Unfollowed::StopIfMet,
    );
    parsed(&tokenweir_analysis::check(&checked))
}

/// Runs files of tests against `config`.
#[wasm_bindgen(unchecked_return_type = "TestReport | string")]
pub fn test(
    config: &Uint8Array,
    tests: Vec<Uint8Array>,
    as_junit: bool,
) -> Result<JsValue, JsValue> {
    let name =
        |index| if tests.len() == 1 { "tests".to_owned() } else { format!("tests[{index}]") };
    let files = Vec::from_iter(tests.iter().map(config_bytes));
    let report = tokenweir_analysis::test(
        &Config::read("config", config, Unfollowed::Refuse)?.policy,
        &files,
    )
    .map_err(|BadTests { file, errors, .. }| parse_error(&name(file), &errors))?;
    match as_junit {
        true => {
            Ok(tokenweir_report::junit(&report, &Vec::from_iter((0..tests.len()).map(name))).into())
        }
        false => parsed(&report),
    }
}

/// Says what `logs` hold.
#[wasm_bindgen(unchecked_return_type = "InspectReport | string")]
pub fn inspect(logs: Vec<Uint8Array>, options: &str) -> Result<JsValue, JsValue> {
    let mut options = Options::parse(options)?;
    let output = Output::take(&mut options)?;
    let mut goal: InspectOptions = options.take(&["draft"])?;
    goal.rows = selection(&mut options)?;
    let report =
        tokenweir_analysis::inspect(&goal, &mut options.into_logs(logs)?).map_err(log_error)?;
    output.of(&report, |top| tokenweir_report::inspect(&report, top))
}

/// Decides each row of `logs` under `config`.
#[wasm_bindgen(unchecked_return_type = "ReplayReport | string")]
pub fn replay(
    config: &Uint8Array,
    logs: Vec<Uint8Array>,
    options: &str,
) -> Result<JsValue, JsValue> {
    let mut options = Options::parse(options)?;
    let (plan, output) = (default_plan(&mut options)?, Output::take(&mut options)?);
    let unfollowed = unfollowed(&mut options)?;
    let goal = replay_options(&mut options, &output)?;
    let policy =
        Config::read("config", config, unfollowed)?.with_default_plan(plan.as_deref())?.policy;
    let report = tokenweir_analysis::replay_with(&policy, &goal, &mut options.into_logs(logs)?)
        .map_err(log_error)?;
    output.of(&report, |top| tokenweir_report::replay(&report, &policy, top))
}

/// Decides each row of `logs` under both configs.
#[wasm_bindgen(unchecked_return_type = "DiffReport | string")]
pub fn diff(
    before: &Uint8Array,
    after: &Uint8Array,
    logs: Vec<Uint8Array>,
    options: &str,
) -> Result<JsValue, JsValue> {
    let mut options = Options::parse(options)?;
    let (plan, output) = (default_plan(&mut options)?, Output::take(&mut options)?);
    let unfollowed = unfollowed(&mut options)?;
    let goal = replay_options(&mut options, &output)?;
    let gate: Gate =
        options.take(&["maxNewlyDenied", "maxNewlyAllowed", "maxDelay", "requireCoverage"])?;
    gate.check().map_err(log_error)?;
    let old = Config::read("oldConfig", before, unfollowed)?.with_default_plan(plan.as_deref())?;
    let new = Config::read("newConfig", after, unfollowed)?.with_default_plan(plan.as_deref())?;
    let report = tokenweir_analysis::diff_with(
        &old.policy,
        &new.policy,
        &goal,
        &mut options.into_logs(logs)?,
    );
    let mut report = report.map_err(log_error)?;
    gate.judge(&mut report).map_err(log_error)?;
    output.of(&report, |top| tokenweir_report::diff(&report, top))
}

/// Finds limits that fit `logs`, for each rule of `config` if there is one.
#[wasm_bindgen(unchecked_return_type = "TuneReport | string")]
pub fn tune(
    config: Option<Uint8Array>,
    logs: Vec<Uint8Array>,
    options: &str,
) -> Result<JsValue, JsValue> {
    let mut options = Options::parse(options)?;
    let (plan, output) = (default_plan(&mut options)?, Output::take(&mut options)?);
    let unfollowed = unfollowed(&mut options)?;
    let mut goal: TuneOptions = options.take(&[
        "refill",
        "per",
        "burstOfOnePeriod",
        "maxDenied",
        "spare",
        "headroom",
        "rule",
        "by",
    ])?;
    goal.rows = selection(&mut options)?;
    let mut rows = options.into_logs(logs)?;
    let report = match config {
        Some(config) => {
            let Config { text, policy } =
                Config::read("config", &config, unfollowed)?.with_default_plan(plan.as_deref())?;
            tokenweir_analysis::tune_config(&policy, &text, &goal, &mut rows)
        }
        None if plan.is_some() => {
            return Err(type_error("options.defaultPlan needs options.config"));
        }
        None => tokenweir_analysis::tune(&goal, &mut rows),
    };
    let report = report.map_err(tune_error)?;
    output.of(&report, |top| tokenweir_report::tune(&report, top))
}

#[derive(Deserialize)]
struct Output {
    format: Option<Format>,
    top: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Format {
    Json,
    Table,
    Markdown,
    Html,
}

impl Output {
    fn take(options: &mut Options) -> Result<Self, JsValue> {
        options.take(&["format", "top"])
    }

    fn of(
        &self,
        report: &impl Serialize,
        describe: impl FnOnce(usize) -> Document,
    ) -> Result<JsValue, JsValue> {
        let write = match self.format {
            None | Some(Format::Json) => return parsed(report),
            Some(Format::Table) => Document::to_text,
            Some(Format::Markdown) => Document::to_markdown,
            Some(Format::Html) => Document::to_html,
        };
        Ok(write(&describe(self.top.unwrap_or(tokenweir_report::DEFAULT_TOP))).into())
    }
}

fn selection(options: &mut Options) -> Result<Selection, JsValue> {
    options.take(&["where", "exclude", "since", "until"])
}

fn replay_options(options: &mut Options, output: &Output) -> Result<ReplayOptions, JsValue> {
    let mut goal: ReplayOptions = options.take(&["by", "retry", "userAgents"])?;
    goal.user_agents |= output.format.is_some_and(|it| it != Format::Json);
    goal.rows = selection(options)?;
    Ok(goal)
}

fn unfollowed(options: &mut Options) -> Result<Unfollowed, JsValue> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Choice {
        allow_unfollowed: Option<bool>,
    }
    let Choice { allow_unfollowed } = options.take(&["allowUnfollowed"])?;
    Ok(if allow_unfollowed == Some(true) { Unfollowed::Allow } else { Unfollowed::StopIfMet })
}

fn default_plan(options: &mut Options) -> Result<Option<String>, JsValue> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Chosen {
        default_plan: Option<String>,
    }
    Ok(options.take::<Chosen>(&["defaultPlan"])?.default_plan)
}
