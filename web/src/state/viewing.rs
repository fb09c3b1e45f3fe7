use leptos::prelude::*;
use tokenweir_web_model::axis::Clock;
use tokenweir_web_model::protocol::{Filter, Row, Summary, TuneQuery};
use tokenweir_web_model::span::Span;
use tokenweir_web_model::work::{Tab, View};

use super::change;
use crate::zones;

/// What the user is looking at.
#[derive(Clone, Copy)]
pub(crate) struct Viewing {
    zoom: RwSignal<Option<Span>>,
    pub(crate) client: RwSignal<Option<String>>,
    pub(crate) row: RwSignal<Option<usize>>,
    pub(crate) filter: RwSignal<Filter>,
    pub(crate) all_times: RwSignal<bool>,
    pub(crate) tab: RwSignal<Tab>,
    pub(crate) lanes: RwSignal<String>,
    pub(crate) tune: RwSignal<TuneQuery>,
    pub(crate) zone: RwSignal<String>,
    pub(crate) inspects: RwSignal<bool>,
    /// Whether the next explanation is to be scrolled into view.
    pub(crate) reveals_explanation: StoredValue<bool>,
    /// The times of the whole log.
    pub(crate) whole: Memo<Span>,
    /// The times on screen.
    pub(crate) visible: Memo<Span>,
    pub(crate) clock: Memo<Clock>,
    /// Narrows the lanes to those whose name contains it.
    pub(crate) search: RwSignal<String>,
    /// The width of the charts, in CSS pixels.
    pub(crate) width: RwSignal<f64>,
}

impl Viewing {
    pub(super) fn new(summary: RwSignal<Option<Summary>>) -> Self {
        let zoom = RwSignal::<Option<Span>>::default();
        let times = Memo::new(move |_| {
            summary.read().as_ref().and_then(|s| s.times).unwrap_or(Span::between(0.0, 0.0))
        });
        let whole = Memo::new(move |_| times.get().padded());
        // A zoom that belongs to another log is kept, since a link may arrive before its log does.
        let visible = Memo::new(move |_| {
            let whole = whole.get();
            zoom.get().filter(|zoom| zoom.overlaps(whole)).map_or(whole, |zoom| zoom.within(whole))
        });
        let zone = RwSignal::<String>::default();
        Self {
            zoom,
            lanes: RwSignal::default(),
            tune: RwSignal::default(),
            zone,
            inspects: RwSignal::default(),
            reveals_explanation: StoredValue::default(),
            client: RwSignal::default(),
            row: RwSignal::default(),
            filter: RwSignal::default(),
            all_times: RwSignal::default(),
            tab: RwSignal::default(),
            whole,
            visible,
            clock: Memo::new(move |_| clock_for(times.get(), &zone.read())),
            search: RwSignal::default(),
            width: RwSignal::default(),
        }
    }

    pub(super) fn view(self) -> View {
        View {
            zoom: self.zoom.get(),
            client: self.client.get(),
            row: self.row.get(),
            filter: self.filter.get(),
            all_times: self.all_times.get(),
            tab: self.tab.get(),
            lanes: self.lanes.get(),
            tune: self.tune.get(),
            zone: self.zone.get(),
            inspects: self.inspects.get(),
        }
    }

    pub(super) fn set_view(self, view: View) {
        if untrack(|| self.view()) != view {
            self.search.set(String::new());
        }
        change(self.zoom, view.zoom);
        change(self.client, view.client);
        change(self.row, view.row);
        change(self.filter, view.filter);
        change(self.all_times, view.all_times);
        change(self.tab, view.tab);
        change(self.lanes, view.lanes);
        change(self.tune, view.tune);
        change(self.zone, view.zone);
        change(self.inspects, view.inspects);
    }

    pub(crate) fn is_zoomed(self) -> bool {
        self.visible.get() != self.whole.get()
    }

    /// Shows the times that `change` makes of the visible ones, as far as the log reaches.
    pub(crate) fn move_to(self, change: impl FnOnce(Span) -> Span) {
        let whole = self.whole.get_untracked();
        let span = change(self.visible.get_untracked()).within(whole);
        self.zoom.set((span != whole).then_some(span));
    }

    pub(crate) fn show_all(self) {
        self.zoom.set(None);
    }

    /// Chooses a client, and lists its decisions.
    pub(crate) fn choose_client(self, client: String) {
        self.row.set(None);
        self.filter.write().client.clone_from(&client);
        self.client.set(Some(client));
    }

    /// Chooses a lane, and lists its decisions.
    pub(crate) fn choose_lane(self, name: String) {
        if self.lanes.read_untracked().is_empty() {
            return self.choose_client(name);
        }
        self.row.set(None);
        self.filter.write().lane = Some(name);
    }

    /// Lists all decisions that pass `filter`, whatever the zoom.
    pub(crate) fn list(self, filter: Filter) {
        self.row.set(None);
        if !filter.client.is_empty() {
            self.client.set(Some(filter.client.clone()));
        }
        self.filter.set(filter);
        self.all_times.set(self.is_zoomed() || self.all_times.get());
        self.tab.set(Tab::Decisions);
        self.inspects.set(false);
    }

    /// Returns a clock for other times than the replay's.
    pub(crate) fn clock_for(self, times: Span) -> Clock {
        clock_for(times, &self.zone.read())
    }

    /// Chooses a decision, and brings it and its client into view.
    pub(crate) fn choose_row(self, row: &Row) {
        self.row.set(Some(row.index));
        self.client.set(Some(row.client.clone()));
        let time = row.time as f64;
        if !self.visible.get_untracked().contains(time) {
            self.move_to(|visible| Span::around(time, visible.length() / 2.0));
        }
    }
}

fn clock_for(times: Span, zone: &str) -> Clock {
    Clock::for_log(times, || zones::during(zone, times.padded()))
}
