//! A real text area, under whose clear text the lines on screen are painted in colour.
//!
//! While it has no focus, the area may hold only the start of a long text. It is given the rest
//! before any key can reach it, so every edit is made on the whole.

use leptos::html::{Div, Textarea};
use leptos::prelude::*;
use tokenweir_web_model::fold::folded;
use tokenweir_web_model::highlight::{Highlighter, Syntax, Token};
use tokenweir_web_model::protocol::{Place, Problem, Severity};
use web_sys::{Element, HtmlTextAreaElement, InputEvent};

use crate::browser::measure;

/// As in the style sheet.
const LINE_HEIGHT: i32 = 18;

/// Near enough to the width of a character to scroll one into view.
const CHARACTER_WIDTH: i32 = 7;

/// How much of a line is coloured. The rest is painted plain.
const MAX_COLOURED_BYTES: usize = 2000;

#[component]
pub(super) fn Editor(
    /// The id of the text area, for its label.
    id: &'static str,
    placeholder: &'static str,
    /// The syntax of a text that is not JSON.
    syntax: Syntax,
    text: Signal<String>,
    problems: Signal<Vec<Problem>>,
    /// Set it to move the caret there.
    go_to: RwSignal<Option<Place>>,
    on_input: Callback<String>,
    /// Whether a long text is folded.
    #[prop(optional)]
    folds: bool,
) -> impl IntoView {
    let (frame, area) = (NodeRef::<Div>::new(), NodeRef::<Textarea>::new());
    let height = measure(frame, Element::client_height);
    let scroll = RwSignal::new((0, 0));
    let first_line = Memo::new(move |_| (scroll.get().1 / LINE_HEIGHT).max(0) as usize);

    let is_folded = RwSignal::new(false);
    Effect::new(move || {
        // Writing back what was just typed would cost the caret its place and the undo its history.
        if let Some(area) = area.get()
            && (area.value() != *text.read() || is_folded.get_untracked())
        {
            let whole = text.read();
            let start = folded(&whole).filter(|_| folds);
            if start.is_some() {
                _ = area.blur();
            }
            is_folded.set(start.is_some());
            show(&area, start.unwrap_or(&whole));
            scroll.set((area.scroll_left(), area.scroll_top()));
        }
    });
    let unfold = move || {
        if let Some(area) = area.get_untracked().filter(|_| is_folded.get_untracked()) {
            is_folded.set(false);
            lengthen(&area, &text.read_untracked());
        }
    };
    Effect::new(move || {
        if let (Some(place), Some(area)) = (go_to.get(), area.get_untracked()) {
            unfold();
            select(&area, &place);
        }
    });

    // Chromium types inserted text a line at a time, with an event and a layout for each. That takes
    // minutes for a log, which is how dictation, text expanders and automation bring one.
    let on_before_input = move |event: InputEvent| {
        unfold();
        let lines =
            event.data().filter(|text| event.input_type() == "insertText" && text.contains('\n'));
        if let (Some(lines), Some(area)) = (lines, area.get())
            && let Ok(Some(start)) = area.selection_start()
            && area.set_range_text(&lines).is_ok()
        {
            event.prevent_default();
            let end = start + lines.encode_utf16().count() as u32;
            _ = area.set_selection_range(end, end);
            on_input.run(area.value());
        }
    };
    let lines = move || {
        let count = height.get() as usize / LINE_HEIGHT as usize + 2;
        paint(&text.read(), syntax, first_line.get(), count, &problems.read())
    };
    view! {
        <div class="editor" node_ref=frame>
            <div
                class="editor-paint"
                aria-hidden="true"
                prop:style=move || {
                    let (left, top) = scroll.get();
                    format!("--left: {}px; --top: {}px", -left, -(top % LINE_HEIGHT))
                }
            >
                {lines}
            </div>
            <textarea
                id=id
                node_ref=area
                placeholder=placeholder
                wrap="off"
                spellcheck="false"
                autocapitalize="off"
                autocomplete="off"
                aria-invalid=move || {
                    problems.read().iter().any(|p| p.severity == Severity::Error).to_string()
                }
                on:focus=move |_| unfold()
                on:beforeinput=on_before_input
                on:input=move |event| on_input.run(event_target_value(&event))
                on:scroll=move |event| {
                    let area: Element = event_target(&event);
                    scroll.set((area.scroll_left(), area.scroll_top()));
                }
            />
        </div>
        <div class="bar file-bar" class:gone=move || !is_folded.get()>
            <span class="quiet" title="All lines are replayed.">"Showing the first lines"</span>
            <button class="push" on:click=move |_| _ = area.get().map(|area| area.focus())>"Show all"</button>
        </div>
    }
    .into_any()
}

fn show(area: &HtmlTextAreaElement, text: &str) {
    let is_another_text = !differ_only_in_digits(&area.value(), text);
    area.set_value(text);
    if is_another_text {
        _ = area.set_selection_range(0, 0);
        area.scroll_to_with_x_and_y(0.0, 0.0);
    }
}

/// Gives an area the `whole` of what it has the start of, and keeps the view and the selection.
fn lengthen(area: &HtmlTextAreaElement, whole: &str) {
    let (left, top, (start, end)) = (area.scroll_left(), area.scroll_top(), selection(area));
    let end = if is_all_selected(area) { u32::MAX } else { end };
    area.set_value(whole);
    _ = area.set_selection_range(start, end);
    area.scroll_to_with_x_and_y(left.into(), top.into());
}

pub(super) fn is_all_selected(area: &HtmlTextAreaElement) -> bool {
    selection(area) == (0, area.text_length())
}

fn selection(area: &HtmlTextAreaElement) -> (u32, u32) {
    let [start, end] = [area.selection_start(), area.selection_end()].map(|it| it.ok().flatten());
    (start.unwrap_or(0), end.unwrap_or(0))
}

/// Tells a slider's change, which must not move the view, from a file or a sample.
fn differ_only_in_digits(old: &str, new: &str) -> bool {
    let is_kept = |byte: &u8| !byte.is_ascii_digit();
    old.bytes().filter(is_kept).eq(new.bytes().filter(is_kept))
}

fn paint(
    text: &str,
    syntax: Syntax,
    first: usize,
    count: usize,
    problems: &[Problem],
) -> Vec<AnyView> {
    let start = text.split_inclusive('\n').take(first).map(str::len).sum();
    let mut highlighter = Highlighter::after(syntax.or_json(text), &text[..start]);
    let lines = (first + 1..).zip(text[start..].split('\n').take(count));
    lines.map(|(number, line)| paint_line(number, line, &mut highlighter, problems)).collect()
}

fn paint_line(
    number: usize,
    line: &str,
    highlighter: &mut Highlighter,
    problems: &[Problem],
) -> AnyView {
    let (coloured, plain) = line.split_at(line.floor_char_boundary(MAX_COLOURED_BYTES));
    let tokens = highlighter.line(coloured).into_iter().map(|(bytes, token)| {
        view! { <span class=class_of(token)>{coloured[bytes].to_owned()}</span> }
    });
    let here: Vec<_> = problems
        .iter()
        .filter_map(|problem| Some((problem.severity, problem.place.as_ref()?)))
        .filter(|(_, place)| place.line == number)
        .collect();
    // Each mark lies over a clear copy of the line, which places it whatever the characters' widths.
    let marks = here.iter().map(|(severity, place)| {
        let before: String = line.chars().take(place.columns.start).collect();
        let marked: String = line.chars().take(place.columns.end).skip(place.columns.start).collect();
        view! { <span class="overlay" data-before=before><mark class=severity.name() data-text=marked /></span> }
    });
    let worst = here.iter().map(|(severity, _)| *severity).min();
    view! {
        <div class=format!("line {}", worst.map_or("", Severity::name)) data-number=number>
            <span class="code">{tokens.collect_view()} {plain.to_owned()} {marks.collect_view()}</span>
        </div>
    }
    .into_any()
}

fn class_of(token: Token) -> &'static str {
    match token {
        Token::Plain => "",
        Token::Comment => "comment",
        Token::Key => "key",
        Token::Text => "text",
        Token::Number => "number",
        Token::Punctuation => "punctuation",
    }
}

/// Selects a place, and scrolls it to the middle.
fn select(area: &HtmlTextAreaElement, place: &Place) {
    let text = area.value();
    let mut lines = text.split_inclusive('\n');
    let before =
        lines.by_ref().take(place.line.saturating_sub(1)).flat_map(str::encode_utf16).count();
    let line = lines.next().unwrap_or_default();
    let offset =
        |column| (before + line.chars().take(column).map(char::len_utf16).sum::<usize>()) as u32;
    _ = area.focus();
    _ = area.set_selection_range(offset(place.columns.start), offset(place.columns.end));
    area.set_scroll_top(place.line as i32 * LINE_HEIGHT - area.client_height() / 2);
    area.set_scroll_left(
        place.columns.start as i32 * CHARACTER_WIDTH - area.client_width() * 2 / 3,
    );
}
