//! An nginx config in the page.

use tokenweir_web_model::protocol::TuneQuery;

use super::tuning::{applied, curve};
use super::*;

const DUMP: &str = "# configuration file /n/nginx.conf:
limit_req_zone $remote_addr zone=z:1m rate=30r/m; include site;

# configuration file /n/site:
location / { limit_req zone=z; if ($http_referer = a) { return 403; } }
";

#[test]
fn a_point_of_the_curve_is_written_as_rate_and_burst() {
    let log =
        format!("timestampMs,ip,path,referer\n{}1,192.0.2.1,/,a", "1,192.0.2.1,/,b\n".repeat(3));
    let (mut session, summary) = replayed_with(DUMP, &log, &LogOptions::default());
    assert_eq!(summary.totals[Outcome::RateLimited], 3);
    assert!(summary.notices.iter().any(|it| it.starts_with("1 row could meet")), "{summary:?}");

    assert_eq!(curve(&mut session, TuneQuery::default()).amount, "burst");
    let expected = DUMP.replace("30r/m", "1r/m").replace("zone=z;", "zone=z burst=3 nodelay;");
    assert_eq!(applied(&mut session, 0), Ok(expected));
}

#[test]
fn the_light_session_asks_for_the_full_one() {
    let mut session = Session::light();
    assert_eq!(session.configure(setting(DUMP)), Response::NeedsFullWorker);
    assert_eq!(session.query(Request::Tune(TuneQuery::default())), Response::NeedsFullWorker);
}

#[test]
fn a_zone_that_two_locations_share_is_tuned_in_both() {
    let config = "limit_req_zone $remote_addr zone=z:1m rate=30r/m;
        server { location / { limit_req zone=z; } location /a { limit_req zone=z burst=1 nodelay; } }";
    let log = format!("timestampMs,ip,path\n{}", "1,192.0.2.1,/\n1,192.0.2.1,/a\n".repeat(2));
    let mut session = replayed(config, &log);
    curve(&mut session, TuneQuery::default());
    assert_eq!(applied(&mut session, 0).unwrap().matches("burst=3 nodelay").count(), 2);
}
