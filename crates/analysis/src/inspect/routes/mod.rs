//! Folds paths into routes, whose ids, hashes and slugs are parameters.

mod fold;
mod segment;

use std::{cmp::Reverse, mem};

use hashbrown::HashMap;
use tokenweir_core::driver::path_end;

use self::segment::{Segment, is_file};

/// Beyond this many nodes, the rarest are folded at once.
const MOST_NODES: usize = 50_000;

/// Segments below this depth are one `{*rest}`.
const MOST_SEGMENTS: usize = 10;

/// Beyond this many routes, the rarest are counted together.
const MOST_ROUTES: usize = 60;

/// A route is a login if at least this many of its posts were refused, and at least half of them.
const LEAST_REFUSED_POSTS: u64 = 20;

/// Writes over `route` what one path alone tells of its route: its ids and hashes are parameters.
pub fn route_of(target: &str, route: &mut String) {
    let path = target[..path_end(target.as_bytes())].to_ascii_lowercase();
    let mut segments = segments(&path);
    route.clear();
    for segment in segments.by_ref().take(depth(&path)) {
        match Segment::of(segment) {
            Segment::Parameter(name) => route.extend(["/{", name, "}"]),
            Segment::Name => route.extend(["/", segment]),
        }
    }
    match segments.next() {
        Some(_) => route.push_str("/{*rest}"),
        None if route.is_empty() && !path.is_empty() => route.push('/'),
        None => {}
    }
}

fn segments(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter_map(|it| it.split(';').next()).filter(|it| !it.is_empty())
}

/// How many segments of a path count.
fn depth(path: &str) -> usize {
    if is_file(path) { 1 } else { MOST_SEGMENTS }
}

/// A tree of path segments.
#[derive(Clone, Default)]
pub(super) struct Routes {
    root: Node,
    nodes: usize,
    /// A path in lower case, as a policy compares it.
    folded: String,
}

#[derive(Clone, Default)]
struct Node {
    /// The requests that end here or below.
    total: u64,
    ending_here: Counts,
    /// The static files anywhere below, and the paths that go too deep.
    rest: u64,
    named: HashMap<String, Node>,
    /// What follows a parameter, and that one's name.
    any: Option<(&'static str, Box<Node>)>,
}

#[derive(Clone, Copy, Default)]
struct Counts {
    requests: u64,
    /// Posts that are not known to be logins.
    posts: u64,
    refused_posts: u64,
}

impl Routes {
    /// `post` says of a post that is not known to be a login whether it was refused.
    pub(super) fn count(&mut self, target: &str, post: Option<bool>) {
        self.folded.clear();
        self.folded.push_str(&target[..path_end(target.as_bytes())]);
        self.folded.make_ascii_lowercase();
        let (mut segments, depth) = (segments(&self.folded), depth(&self.folded));
        let mut node = &mut self.root;
        node.total += 1;
        for segment in segments.by_ref().take(depth) {
            node = match Segment::of(segment) {
                Segment::Parameter(name) => {
                    &mut node.any.get_or_insert_with(|| (name, Box::default())).1
                }
                Segment::Name => node.named.entry_ref(segment).or_default(),
            };
            self.nodes += usize::from(node.total == 0);
            node.total += 1;
        }
        if segments.next().is_some() {
            node.rest += 1;
        } else {
            let (posts, refused_posts) = (post.is_some().into(), (post == Some(true)).into());
            node.ending_here.add(Counts { requests: 1, posts, refused_posts });
        }
        if self.nodes > MOST_NODES {
            self.nodes = self.root.shrink_to(MOST_NODES / 2);
        }
    }

    fn into_all(mut self) -> Vec<(String, Counts)> {
        let mut all = Vec::new();
        self.root.fold(true);
        self.root.list(&mut String::new(), &mut Vec::new(), &mut all);
        all.sort_by(|a, b| (Reverse(a.1.requests), &a.0).cmp(&(Reverse(b.1.requests), &b.0)));
        all
    }

    /// Each pattern and its requests, the most first. The rarest are `/{*other}`, which comes last.
    pub(super) fn into_list(self) -> Vec<(String, u64)> {
        let mut list: Vec<_> =
            self.into_all().into_iter().map(|(it, counts)| (it, counts.requests)).collect();
        if list.len() > MOST_ROUTES {
            let others = list.drain(MOST_ROUTES - 1..).map(|(_, requests)| requests).sum();
            list.push(("/{*other}".to_owned(), others));
        }
        list
    }

    /// The routes that are not named like a login, and behave like one.
    pub(super) fn into_unusual_logins(self) -> Vec<String> {
        let is_login = |it: &Counts| {
            it.refused_posts >= LEAST_REFUSED_POSTS && 2 * it.refused_posts >= it.posts
        };
        let all = self.into_all().into_iter();
        all.filter(|(_, counts)| is_login(counts))
            .map(|(pattern, _)| pattern)
            .take(MOST_ROUTES)
            .collect()
    }
}

impl Counts {
    fn add(&mut self, other: Self) {
        self.requests += other.requests;
        self.posts += other.posts;
        self.refused_posts += other.refused_posts;
    }
}

impl Node {
    /// `parameters` has the names that `pattern` holds so far.
    fn list(
        &mut self,
        pattern: &mut String,
        parameters: &mut Vec<&str>,
        all: &mut Vec<(String, Counts)>,
    ) {
        if self.ending_here.requests > 0 {
            all.push((
                if pattern.is_empty() { "/".to_owned() } else { pattern.clone() },
                self.ending_here,
            ));
        }
        if self.rest > 0 {
            all.push((
                format!("{pattern}/{{*rest}}"),
                Counts { requests: self.rest, ..Counts::default() },
            ));
        }
        let length = pattern.len();
        for (name, mut child) in mem::take(&mut self.named) {
            pattern.extend(["/", &name]);
            child.list(pattern, parameters, all);
            pattern.truncate(length);
        }
        if let Some((name, child)) = &mut self.any {
            // A pattern cannot have one name twice.
            *pattern += &match parameters.iter().filter(|&it| it == name).count() {
                0 => format!("/{{{name}}}"),
                earlier => format!("/{{{name}{}}}", earlier + 1),
            };
            parameters.push(name);
            child.list(pattern, parameters, all);
            parameters.pop();
            pattern.truncate(length);
        }
    }
}
