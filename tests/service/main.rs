//! `tokenweir serve`, with real proxies, gRPC clients and databases.

mod bad_input;
mod config_database;
mod config_file;
mod database_upgrade;
mod deciding;
mod decision_log;
mod envoy;
mod forward_auth;
mod in_flight;
mod matching;
mod max_keys;
mod operations;
mod outcomes;
mod postgres;
mod postgres_login;
mod proxies;
mod random_cases;
mod shared_store;
mod state_file;
mod support;
mod trust;
