//! One HTML file, which loads nothing and has no script.

use std::fmt::Write;

use tokenweir_analysis::text;

use super::markup_text;
use crate::{
    Document,
    document::{Block, Chart, Table, Tone},
};

const STYLE: &str = include_str!("report.css");

/// The area of a chart's bars, and the room to its left for the axis.
const WIDTH: f64 = 860.0;
const HEIGHT: f64 = 200.0;
const MARGIN: f64 = 64.0;

impl Document {
    /// The report as a page.
    pub fn to_html(&self) -> String {
        let title = self.title;
        let mut page = format!(
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <title>{title}</title>\n<style>\n{STYLE}</style>\n<main>\n<h1>{title}</h1>\n"
        );
        let figure = |(value, label): &(String, &str)| {
            format!("<div><dt>{label}</dt><dd>{}</dd></div>", markup_text(value))
        };
        _ = writeln!(page, "<dl>{}</dl>", String::from_iter(self.figures.iter().map(figure)));
        page.extend(self.blocks().map(|block| match block {
            Block::Text(text) => paragraph(text.lines()),
            Block::Table(it) => table(it),
            Block::Chart(it) => chart(it),
            Block::Code(config) => format!(
                "<pre>{}</pre>\n",
                Vec::from_iter(config.lines().map(markup_text)).join("\n")
            ),
        }));
        let about = self.sources.lines().chain(self.notices.iter().map(String::as_str));
        page + "<footer>" + &paragraph(about) + "</footer>\n</main>\n</html>\n"
    }
}

fn paragraph<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    // Messages quote between backticks.
    let part = |(at, part)| {
        if at % 2 == 1 { format!("<code>{}</code>", markup_text(part)) } else { markup_text(part) }
    };
    let lines = lines.map(|line| String::from_iter(line.split('`').enumerate().map(part)));
    format!("<p>{}</p>\n", Vec::from_iter(lines).join("<br>\n"))
}

fn table(Table { title, columns, rows, more }: &Table) -> String {
    let row = |tag: &str, cells: &mut dyn Iterator<Item = &String>| {
        let cell = |(text, (_, is_number)): (&String, &(String, bool))| {
            format!(
                "<{tag}{}>{}</{tag}>",
                if *is_number { " class=\"number\"" } else { "" },
                markup_text(text)
            )
        };
        format!("<tr>{}</tr>\n", String::from_iter(cells.zip(columns).map(cell)))
    };
    let head = row("th", &mut columns.iter().map(|(heading, _)| heading));
    let body = String::from_iter(rows.iter().map(|cells| row("td", &mut cells.iter())));
    let more = if *more > 0 { format!("<p>And {more} more.</p>\n") } else { String::new() };
    format!(
        "<h2>{title}</h2>\n<div class=\"scroll\"><table>\n<thead>{head}</thead>\n<tbody>\n{body}</tbody></table></div>\n{more}"
    )
}

fn chart(chart: &Chart) -> String {
    let class = |tone| match tone {
        Tone::Plain => "plain",
        Tone::Bad => "bad",
        Tone::Notable => "notable",
    };
    let (title, top, steps) = (chart.title, round_top(chart.tallest()), chart.steps());
    let legend = chart
        .layers
        .iter()
        .map(|it| format!("<span><i class=\"{}\"></i>{}</span>", class(it.tone), it.label));
    let mut svg = format!(
        "<h2>{title}</h2>\n<p class=\"legend\">{}in each {}</p>\n<svg role=\"img\" aria-label=\"{title}\" viewBox=\"-{MARGIN} -10 {} {}\">\n",
        String::from_iter(legend),
        text::policy_duration(chart.step_ms),
        WIDTH + MARGIN,
        HEIGHT + 36.0
    );
    let y = |count: u64| HEIGHT * (1.0 - count as f64 / top as f64);
    for count in [0, top / 2, top] {
        let y = y(count);
        _ = writeln!(
            svg,
            "<path d=\"M0 {y:.1}H{WIDTH}\"/><text x=\"-8\" y=\"{:.1}\" text-anchor=\"end\">{count}</text>",
            y + 4.0
        );
    }
    let width = WIDTH / steps as f64;
    for step in 0..steps {
        let mut below = 0;
        for layer in chart.layers.iter().filter(|layer| layer.counts[step] > 0) {
            let (count, x) = (layer.counts[step], width * (step as f64 + 0.08));
            // Whatever there is any of can be seen.
            let height = (HEIGHT - y(count)).max(1.5);
            _ = writeln!(
                svg,
                "<rect class=\"{}\" x=\"{x:.1}\" y=\"{:.1}\" width=\"{:.1}\" height=\"{height:.1}\"><title>{}: {count} {}</title></rect>",
                class(layer.tone),
                y(below) - height,
                width * 0.84,
                text::time(chart.time(step)),
                layer.label
            );
            below += count;
        }
    }
    let middle = (steps > 2).then_some((steps / 2, "middle"));
    for (step, anchor) in [(0, "start"), (steps, "end")].into_iter().chain(middle) {
        let (x, y, time) = (width * step as f64, HEIGHT + 20.0, text::time(chart.time(step)));
        _ = writeln!(svg, "<text x=\"{x:.1}\" y=\"{y}\" text-anchor=\"{anchor}\">{time}</text>");
    }
    svg + "</svg>\n"
}

/// A round and even number to end an axis with.
fn round_top(tallest: u64) -> u64 {
    tallest.next_multiple_of(2 * 10u64.pow(tallest.ilog10().saturating_sub(1)))
}
