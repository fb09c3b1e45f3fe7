use leptos::html::Div;
use leptos::prelude::*;

/// The height of a lane and of a row of the table, as in the style sheet.
pub(crate) const ROW_HEIGHT: f64 = 24.0;

/// Browsers cap an element's height. A longer list scrolls more than a row for each row's height.
const MAX_HEIGHT: f64 = 10_000_000.0;

/// Which rows of a long list are on screen.
#[derive(Clone, Copy)]
pub(crate) struct Scroll {
    position: RwSignal<usize>,
    total: Memo<usize>,
    pub(crate) fitting: Memo<usize>,
}

impl Scroll {
    pub(crate) fn new(total: Memo<usize>, fitting: Memo<usize>) -> Self {
        Self { position: RwSignal::new(0), total, fitting }
    }

    /// Returns the first row on screen.
    pub(crate) fn first(self) -> usize {
        self.position.get().min(self.hidden())
    }

    /// Scrolls to a row: by one if it is just off screen, and otherwise to the middle.
    pub(crate) fn reveal(self, row: usize) {
        let (first, fitting) = untrack(|| (self.first(), self.fitting.get()));
        if fitting == 0 || row + 1 == first {
            self.position.set(row);
        } else if row == first + fitting {
            self.position.set(first + 1);
        } else if !(first..first + fitting).contains(&row) {
            self.position.set(row.saturating_sub(fitting / 2));
        }
    }

    fn hidden(self) -> usize {
        self.total.get().saturating_sub(self.fitting.get())
    }
}

/// A real scroll bar for a list of which only the rows on screen exist.
#[component]
pub(crate) fn Scroller(scroll: Scroll, children: Children) -> impl IntoView {
    let node = NodeRef::<Div>::new();
    let reach = move || (scroll.hidden() as f64 * ROW_HEIGHT).min(MAX_HEIGHT);
    let row_at =
        move |top: i32| (f64::from(top) / reach() * scroll.hidden() as f64).round() as usize;
    let top_of = move |row: usize| (row as f64 / scroll.hidden() as f64 * reach()).round() as i32;
    Effect::new(move || {
        if let Some(element) = node.get()
            && row_at(element.scroll_top()) != scroll.first()
        {
            element.set_scroll_top(top_of(scroll.first()));
        }
    });
    let on_scroll = move |_| {
        if let Some(top) = node.get().map(|element| element.scroll_top())
            && top != top_of(scroll.first())
        {
            scroll.position.set(row_at(top));
        }
    };
    view! {
        <div class="scroller" node_ref=node on:scroll=on_scroll>
            <div class="scroller-rows">{children()}</div>
            <div style:height=move || format!("{}px", reach()) />
        </div>
    }
    .into_any()
}
