use std::f64::consts::TAU;

use leptos::prelude::{document, window};
use tokenweir_web_model::protocol::Outcome;
use wasm_bindgen::JsCast;
use web_sys::{CanvasRenderingContext2d, CssStyleDeclaration, HtmlCanvasElement};

/// A colour of the style sheet.
#[derive(Clone, Copy)]
pub(crate) enum Ink {
    Paper,
    Text,
    Quiet,
    Grid,
    Chosen,
    Banned,
    Of(Outcome),
}

#[derive(Clone, Copy)]
pub(crate) enum Align {
    Left,
    Right,
}

/// Draws on a part of a canvas, in CSS pixels and the theme's colours.
#[derive(Clone)]
pub(crate) struct Pen {
    context: CanvasRenderingContext2d,
    style: CssStyleDeclaration,
    density: f64,
    pub(crate) width: f64,
    pub(crate) height: f64,
}

// A 2D context throws only for arguments that cannot occur here, so its results are dropped.
impl Pen {
    /// Clears `canvas`, and gives it a pixel for each of the screen's.
    pub(crate) fn new(
        canvas: &HtmlCanvasElement,
        width: f64,
        height: f64,
        density: f64,
    ) -> Option<Self> {
        canvas.set_width((width * density).round() as u32);
        canvas.set_height((height * density).round() as u32);
        let context: CanvasRenderingContext2d = canvas.get_context("2d").ok()??.unchecked_into();
        _ = context.scale(density, density);
        context.set_font("11px system-ui, sans-serif");
        context.set_text_baseline("middle");
        let root = document().document_element()?;
        let style = window().get_computed_style(&root).ok()??;
        (width > 0.0).then_some(Self { context, style, density, width, height })
    }

    /// Lets `draw` use a rectangle as if it were a canvas.
    pub(crate) fn within(&self, x: f64, y: f64, width: f64, height: f64, draw: impl FnOnce(&Self)) {
        self.context.save();
        _ = self.context.translate(x, y);
        self.context.begin_path();
        self.context.rect(0.0, 0.0, width, height);
        self.context.clip();
        draw(&Self { width, height, ..self.clone() });
        self.context.restore();
    }

    /// Sets the colour of what follows.
    pub(crate) fn fill(&self, ink: Ink) {
        let name = match ink {
            Ink::Paper => "card",
            Ink::Text => "text",
            Ink::Quiet => "quiet",
            Ink::Grid => "grid",
            Ink::Chosen => "chosen",
            Ink::Banned => "banned",
            Ink::Of(outcome) => outcome.name(),
        };
        let colour = self.style.get_property_value(&format!("--{name}")).unwrap_or_default();
        self.context.set_fill_style_str(&colour);
        self.context.set_stroke_style_str(&colour);
        self.context.set_global_alpha(1.0);
    }

    /// Thins the colour of what follows, until the next `fill`.
    pub(crate) fn opacity(&self, opacity: f64) {
        self.context.set_global_alpha(opacity);
    }

    /// Fills a rectangle, with its edges on the screen's pixels so that it is sharp.
    pub(crate) fn rect(&self, x: f64, y: f64, width: f64, height: f64) {
        let top = self.snap(y);
        self.strip(x, top, width, self.snap(y + height) - top);
    }

    /// Fills a rectangle whose top and bottom are left smooth, as a piece of a sloping line.
    pub(crate) fn strip(&self, x: f64, y: f64, width: f64, height: f64) {
        let (left, right) = (self.snap(x.max(-1.0)), self.snap((x + width).min(self.width)));
        if right > left {
            self.context.fill_rect(left, y, right - left, height);
        }
    }

    pub(crate) fn text(&self, text: &str, x: f64, y: f64, align: Align, ink: Ink) {
        let x = match align {
            Align::Left => x,
            Align::Right => x - self.width_of(text),
        };
        self.fill(ink);
        _ = self.context.fill_text(text, x, y);
    }

    pub(crate) fn width_of(&self, text: &str) -> f64 {
        self.context.measure_text(text).map_or(0.0, |metrics| metrics.width())
    }

    /// Draws an outcome's shape at each point, from left to right, but never one upon another.
    pub(crate) fn marks(&self, outcome: Outcome, points: impl IntoIterator<Item = (f64, f64)>) {
        let room = if outcome == Outcome::Allowed { 2.0 } else { 7.0 };
        let mut last = f64::NEG_INFINITY;
        self.fill(Ink::Of(outcome));
        self.context.set_line_width(1.5);
        for (x, y) in points {
            if x - last >= room && (-room..self.width + room).contains(&x) {
                self.mark(outcome, x, y);
                last = x;
            }
        }
    }

    /// Draws a ban from `left` to `right`: a tint over the whole height, under a bracket.
    pub(crate) fn ban(&self, ink: Ink, left: f64, right: f64) {
        let width = (right - left).max(2.0);
        self.fill(ink);
        self.rect(left, 1.0, width, 2.0);
        self.rect(left, 1.0, 1.0, 7.0);
        self.rect(left + width - 1.0, 1.0, 1.0, 7.0);
        self.opacity(0.13);
        self.rect(left, 1.0, width, self.height);
    }

    /// Draws a ring around the chosen decision.
    pub(crate) fn ring(&self, x: f64, y: f64) {
        self.fill(Ink::Text);
        self.context.set_line_width(1.5);
        self.context.begin_path();
        _ = self.context.arc(x, y, 6.0, 0.0, TAU);
        self.context.stroke();
    }

    fn mark(&self, outcome: Outcome, x: f64, y: f64) {
        let strokes: &[&[(f64, f64)]] = match outcome {
            Outcome::Allowed | Outcome::Held => &[],
            Outcome::Retried => &[&[(-2.0, -3.0), (2.0, 0.0)], &[(2.0, 0.0), (-2.0, 3.0)]],
            Outcome::ShadowDenied => &[&[(0.0, -3.0), (3.0, 2.5), (-3.0, 2.5)]],
            Outcome::RateLimited => &[&[(-2.8, -2.8), (2.8, 2.8)], &[(2.8, -2.8), (-2.8, 2.8)]],
            Outcome::Unknown => &[&[(0.0, -3.3), (3.3, 0.0), (0.0, 3.3), (-3.3, 0.0)]],
            Outcome::Blocked => return self.rect(x - 2.5, y - 2.5, 5.0, 5.0),
        };
        self.context.begin_path();
        if strokes.is_empty() {
            _ = self.context.arc(x, y, 2.2, 0.0, TAU);
            return if outcome == Outcome::Held {
                self.context.stroke()
            } else {
                self.context.fill()
            };
        }
        for stroke in strokes {
            self.context.move_to(x + stroke[0].0, y + stroke[0].1);
            stroke[1..].iter().for_each(|(dx, dy)| self.context.line_to(x + dx, y + dy));
            self.context.close_path();
        }
        self.context.stroke();
    }

    fn snap(&self, position: f64) -> f64 {
        (position * self.density).round() / self.density
    }
}
